async function copy(button) {
  const text = JSON.parse(button.dataset.copy);
  let copied = true;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // A page that is served over plain HTTP has no clipboard API.
    const area = document.body.appendChild(make("textarea", "unseen", text));
    area.select();
    copied = document.execCommand("copy");
    area.remove();
  }
  button.dataset.label ??= button.textContent;
  button.textContent = copied ? "Copied" : "The browser refused";
  setTimeout(() => (button.textContent = button.dataset.label), 2000);
}

for (const button of document.querySelectorAll("[data-copy]")) button.addEventListener("click", () => copy(button));
for (const miss of document.querySelectorAll(".miss")) {
  const mark = () => {
    const [before, after] = miss.querySelectorAll(".sides pre");
    const [left, right] = differences(before.textContent, after.textContent);
    before.replaceWith(marked(left, "del"));
    after.replaceWith(marked(right, "ins"));
  };
  if (miss.open) mark();
  else miss.addEventListener("toggle", mark, { once: true });
}
// Where one line replaces another, the words that changed are marked too.
for (const added of document.querySelectorAll(".diff .removed:not(.removed + *) + .added:not(:has(+ .added))")) {
  const lines = [added.previousElementSibling, added];
  if (lines.some((line) => line.textContent.length > 6000)) continue;
  const words = differences(...lines.map((line) => line.textContent));
  lines.forEach((line, n) => line.replaceChildren(...marked(words[n], n ? "ins" : "del").childNodes));
}

// A link may lead into a folded part.
function unfoldTarget() {
  const target = location.hash.startsWith("#miss-") && byId(location.hash.slice(1));
  if (!target) return;
  for (let part = target; part; part = part.parentElement.closest("details")) part.open = true;
  target.scrollIntoView();
}
addEventListener("hashchange", unfoldTarget);
unfoldTarget();

// Phones hide scroll bars, so a box says itself on which side it has more.
function showWhereMoreIs(box) {
  box.classList.toggle("more-left", box.scrollLeft > 1);
  box.classList.toggle("more-right", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
}
const resized = new ResizeObserver((entries) => entries.forEach((entry) => showWhereMoreIs(entry.target)));
for (const box of document.querySelectorAll(".scroll, nav div")) {
  resized.observe(box);
  box.addEventListener("scroll", () => showWhereMoreIs(box));
}

"use strict";
// Users' text reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const points = (value) => (value === null ? "–" : value.toFixed(1));
const signed = (value) => (value > 0 ? "+" : value < 0 ? "−" : "") + Math.abs(value).toFixed(1);
// Escape codes and the like are part of an observation, so they are shown as their symbols.
const visible = (text) => text.replace(/[\0-\x08\x0b-\x1f]/g, (c) => String.fromCharCode(0x2400 + c.charCodeAt(0)));

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

// Both texts as [word, isChanged] pairs, by their longest common subsequence.
function differences(first, second) {
  const [a, b] = [first, second].map((text) => text.match(/[\p{L}\p{N}_]+|[ \t]+|[^]/gu) ?? []);
  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      common[at] = a[i] === b[j] ? common[at + width + 1] + 1 : Math.max(common[at + width], common[at + 1]);
    }
  }
  const [left, right] = [a, b].map((words) => words.map((word) => [word, true]));
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) left[i++][1] = right[j++][1] = false;
    else if (common[(i + 1) * width + j] >= common[i * width + j + 1]) i++;
    else j++;
  }
  return [left, right];
}

function marked(words, tag) {
  const runs = [];
  words.forEach(([word, changed], n) => {
    // A space that two changed words happen to share would only break up their mark.
    changed ||= word === " " && Boolean(words[n - 1]?.[1] && words[n + 1]?.[1]);
    if (runs.at(-1)?.[1] === changed) runs.at(-1)[0] += word;
    else runs.push([word, changed]);
  });
  // A line break alone has no width to mark.
  const shown = (text) => visible(text).replace(/^(?=\n+$)|(?<=\n)(?=\n)/g, "↵");
  return make("pre", "", ...runs.map(([text, changed]) => (changed ? make(tag, "", shown(text)) : visible(text))));
}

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

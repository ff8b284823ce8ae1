"use strict";
// Users' text reaches the page only as text nodes.

const byId = (id) => document.getElementById(id);
const points = (value) => (value === null ? "–" : value.toFixed(1));
const signed = (value) => (value >= 0.05 ? "+" : value <= -0.05 ? "−" : "") + Math.abs(value).toFixed(1);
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
  const split = (pattern) => [first, second].map((text) => text.match(pattern) ?? []);
  // The table takes two bytes a cell, so long texts are compared by lines, and endless ones as a whole.
  const ways = [/[\p{L}\p{N}_]+|[ \t]+|[^]/gu, /[^\n]+\n?|\n/g, /[^]+/g];
  const [a, b] = ways.map(split).find(([one, other]) => one.length * other.length <= 40_000_000);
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

function titled(title, text) {
  return make("div", "", make("h3", "", title), make("pre", "", visible(text)));
}

const historyTitle = (turns) => `History: ${turns || "no"} earlier turn${turns === 1 ? "" : "s"}`;

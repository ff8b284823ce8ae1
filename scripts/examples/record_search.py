"""Record the search examples: SQLite FTS5, ranked by BM25, over a small fictional web."""

import re
import sqlite3
from typing import Any

from autoprompt.data.trajectory import Trajectory, Turn
from scripts.examples.example_set import read_scenarios, save, tool, tool_call

TOOLS = (
    tool("web_search", "Return the three best pages for a query. A quoted phrase must occur as it is.", "query"),
    tool("web_extractor", "Return the title and text of a page.", "url"),
    tool("memory", "Store a value under a key, or read the key when no value is given.", "key", value="string"),
)


class Research:
    def __init__(self, pages: dict[str, list[str]]) -> None:
        self.index = sqlite3.connect(":memory:")
        self.index.execute("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, title, body, tokenize=porter)")
        self.index.executemany("INSERT INTO pages VALUES (?, ?, ?)", [(url, *page) for url, page in pages.items()])
        self.notes: dict[str, str] = {}
        self.found: list[str] = []

    def web_search(self, query: str) -> str:
        phrases = re.findall(r'"[^"]+"', query)
        match = " AND ".join(phrases) or " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query))
        rows = self.index.execute(
            "SELECT url, title, snippet(pages, 2, '', '', '...', 14) FROM pages(?) ORDER BY rank, url LIMIT 3", [match]
        ).fetchall()
        self.found = [url for url, _, _ in rows]
        results = [f"{rank}. [{title}]({url})\n{snippet}" for rank, (url, title, snippet) in enumerate(rows, 1)]
        return "\n\n".join([f"Results for '{query}': {len(rows)}", *results])

    def web_extractor(self, url: str) -> str:
        page = self.index.execute("SELECT title, body FROM pages WHERE url = ?", [url]).fetchone()
        return f"# {page[0]}\n\n{page[1]}" if page else f"Error: 404 Not Found for {url}"

    def memory(self, key: str, value: str | None = None) -> str:
        if value is None:
            return self.notes.get(key, f"Error: nothing is stored under '{key}'.")
        self.notes[key] = value
        return f"Stored '{key}'. Keys: {', '.join(self.notes)}"

    def call_for(self, step: str) -> tuple[str, dict[str, str]]:
        verb, _, rest = step.partition(" ")
        if verb == "search":
            return "web_search", {"query": rest}
        if verb == "open":
            return "web_extractor", {"url": self.found[int(rest) - 1] if rest.isdigit() else rest}
        return "memory", dict(zip(("key", "value"), rest.split("=", 1), strict=False))


def record(name: str, question: dict[str, Any], pages: dict[str, list[str]]) -> Trajectory:
    research, turns = Research(pages), []
    for step in question["steps"]:
        action, arguments = research.call_for(step)
        turns.append(Turn(tool_call(action, arguments), getattr(research, action)(**arguments)))
    if not any(question["answer"] in turn.observation for turn in turns):
        raise ValueError(f"The steps of {name} never find its answer.")
    return Trajectory(
        tuple(turns),
        id=name,
        tools=TOOLS,
        task=question["ask"],
        answer=question["answer"],
        initial_state="The index covers the fictional Verrin Isles, on sites under .example. The memory is empty.",
    )


if __name__ == "__main__":
    web = read_scenarios("search_pages")
    save("search", [record(name, question, web) for name, question in read_scenarios("search").items()])

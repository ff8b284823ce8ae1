"""Record the web examples: Chromium's accessibility snapshots, through Playwright, of pages served on loopback."""

import re
import shutil
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from jinja2 import Environment, FileSystemLoader
from playwright.sync_api import Page, sync_playwright

from autoprompt.data.trajectory import Trajectory, Turn
from scripts.examples.example_set import read_scenarios, save, tool_call

SITES = read_scenarios("web")
PAGES = Environment(loader=FileSystemLoader(Path(__file__).parent / "pages"), autoescape=True)


class Sites(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        name = self.headers["Host"].removesuffix(".example")
        query = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        page = PAGES.get_template(f"{SITES[name]['page']}.html")
        html = page.render(title=name.replace("-", " ").title(), items=SITES[name]["items"], query=query)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(html.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def snapshot(page: Page) -> str:
    page.wait_for_timeout(200)  # A form's navigation starts only after the key press has returned.
    page.wait_for_load_state()
    return f"- Page URL: {page.url}\n- Page Title: {page.title()}\n- Page Snapshot:\n{page.aria_snapshot(mode='ai')}"


def act(page: Page, step: str, seen: str) -> str:
    """Carry out a step on the page whose snapshot is `seen`, and return it as a Playwright MCP call."""
    verb, _, rest = step.partition(" ")
    if verb == "back":
        page.go_back()
        return tool_call("browser_navigate_back", {})
    name, _, text = rest.partition("=")
    (ref,) = re.findall(rf'"{re.escape(name)}".*\[ref=(\w+)\]', seen)
    element, target = page.locator(f"aria-ref={ref}"), {"element": name, "ref": ref}
    if verb == "click":
        element.click()
        return tool_call("browser_click", target)
    if verb == "select":
        element.select_option(text)
        return tool_call("browser_select_option", {**target, "values": [text]})
    element.fill(text)
    if verb == "submit":
        element.press("Enter")
    return tool_call("browser_type", {**target, "text": text, "submit": verb == "submit"})


def record(name: str, page: Page) -> Trajectory:
    page.goto(f"http://{name}.example/")
    first = seen = snapshot(page)
    turns = []
    for step in SITES[name]["steps"]:
        action, seen = act(page, step, seen), snapshot(page)
        turns.append(Turn(action, seen))
    page.close()
    return Trajectory(tuple(turns), id=name, initial_state=first)


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Sites) as server, sync_playwright() as playwright:
        Thread(target=server.serve_forever, daemon=True).start()
        # The sites get names of their own, and no other name resolves.
        hosts = f"--host-resolver-rules=MAP *.example 127.0.0.1:{server.server_port}, MAP * ~NOTFOUND"
        flags = [hosts, "--no-proxy-server", "--disable-gpu", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        save("web", [record(name, browser.new_page()) for name in SITES])
        server.shutdown()

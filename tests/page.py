"""Opens the pages of a campaign and of a triage in Chromium. `scripts/test-page` runs it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, Page, expect, sync_playwright

MARKUP = "</textarea></pre><img src=x onerror=document.title='owned'> *not bold*"

# It takes the unchanged seeds, and refuses a variant with a switch in a message that is markup.
COMPILER = f"""#!/bin/sh
spirv-dis "$1" | grep -q OpSwitch || exec cp "$1" "$2"
echo "error: {MARKUP} {"long" * 60}" >&2
exit 1
"""


def morph(folder: Path, *arguments: str) -> None:
    command = [str(Path(sys.argv[1]).resolve()), *arguments, "--compiler", "./cc {in} {out}", "--timeout", "300"]
    ran = subprocess.run(command, cwd=folder, env=os.environ | {"SPIRV_MORPH_HELPERS": "none"}, check=False)
    assert ran.returncode == 3, f"the exit status of {arguments[0]} is {ran.returncode}"


def check_finding(page: Page, report: Path) -> None:
    finding = page.locator(".finding")
    expect(finding.locator(".status")).to_have_text("new")
    expect(finding.locator("pre").first).to_be_hidden()
    finding.locator("summary").click()
    expect(finding.locator("pre").first).to_contain_text(MARKUP)
    expect(finding.locator(".columns pre").first).to_contain_text("OpSwitch")
    finding.get_by_role("button").click()
    expect(finding.get_by_role("button")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == report.read_text(encoding="utf-8")
    assert finding.get_by_role("link").evaluate("link => link.href") == report.as_uri()
    assert page.locator("img").count() == 0 and page.title() != "owned"


def check_counts(page: Page) -> None:
    expect(page.locator("svg polyline")).to_have_count(3)
    compared = page.locator("#stages tr", has_text="cc/output-result").locator("td").nth(1)
    assert int(compared.inner_text()) > 0
    page.get_by_text("has yielded").click()
    expect(page.locator("#passes tr").nth(1)).to_be_visible()


def check(browser: Browser, folder: Path, width: int, has_counts: bool) -> None:
    permissions = ["clipboard-read", "clipboard-write"]
    page = browser.new_context(viewport={"width": width, "height": 800}, permissions=permissions).new_page()
    noise: list[str] = []
    page.on("request", lambda request: noise.append(request.url))
    page.on("pageerror", lambda error: noise.append(error.message))
    address = (folder / "index.html").as_uri()
    page.goto(address)
    (report,) = folder.rglob("report.md")
    check_finding(page, report)
    if has_counts:
        check_counts(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width, "the page scrolls sideways"
    assert noise == [address], f"the page needs more than its own file: {noise}"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch).resolve()
        (folder / "cc").write_text(COMPILER, encoding="utf-8")
        (folder / "cc").chmod(0o755)
        morph(folder, "campaign", "@seeds/crc32", "-o", "campaign", "--seed", "1", "--runs", "12")
        morph(folder, "triage", "campaign/reports", "-o", "triage")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for width in [1280, 360]:
            check(browser, folder / "campaign", width, has_counts=True)
            check(browser, folder / "triage", width, has_counts=False)
    print("the pages of a campaign and a triage work at both widths")


main()

"""From letting go of a slider to the redrawn chart, in Chromium, on a simulated trace of 300 chunks.

The baseline is the same move on a trace of two chunks, which is nearly all Streamlit's and Plotly's own time.
"""

import tempfile
from pathlib import Path
from statistics import median

from frugal_core.anchors.evaluation.simulation import simulate_trace
from frugal_core.datasets.readers.compact import TRACE
from tests.support.browser import chromium, dashboard, new_tab, settle

SLIDERS = {"hybrid": "hybrid-step", "bayes": "bayes-effort"}

_WATCH = """() => { window.took = new Promise((done) => {
  const plot = () => document.querySelector(".st-key-run .js-plotly-plot"), before = JSON.stringify(plot().data);
  document.addEventListener("pointerup", () => {
    const start = performance.now();
    const look = () => plot()?.data && JSON.stringify(plot().data) !== before
      ? requestAnimationFrame(() => done(performance.now() - start)) : setTimeout(look, 10);
    look();
  }, { once: true, capture: true });
}); }"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for size in (2, 300):
            TRACE.write(Path(folder, "data", f"{size}.trace.json.gz"), simulate_trace(1, size))
        with dashboard(FRUGAL_HOME=folder, FRUGAL_DATA=Path(folder, "data")) as url:
            page = new_tab(browser, height=900)

            def moves(query: str, slider: str) -> float:
                page.goto(f"{url}/explore?{query}")
                page.wait_for_selector(".st-key-run .scatterlayer .point", state="attached")
                times = []
                for share in (0.2, 0.34, 0.25, 0.38, 0.17, 0.3, 0.22, 0.32):  # No value twice: runs are cached.
                    settle(page).wait_for_timeout(1200)
                    track = page.locator(f".st-key-{slider}").bounding_box()
                    thumb = page.locator(f".st-key-{slider}").get_by_role("slider").bounding_box()
                    page.evaluate(_WATCH)
                    page.mouse.click(track["x"] + share * track["width"], thumb["y"] + thumb["height"] / 2)
                    times.append(page.evaluate("window.took") / 1000)
                return float(median(times))

            floor = moves("trace=2&strategy=paper", "paper-confidence")
            print(f"2 chunks: {floor:.2f} s")
            for strategy, slider in SLIDERS.items():
                for target in ("label", "shift"):
                    took = moves(f"trace=300&strategy={strategy}&target.kind={target}", slider)
                    print(f"300 chunks, {strategy}, {target}: {took:.2f} s, {took / floor:.1f} times that")


if __name__ == "__main__":
    main()

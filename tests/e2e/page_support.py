"""What the tests of the page share: a browser, ways to work the page as a user does, and `report` as the truth."""
import atexit
import collections
import functools
import json
import unittest

import browser
import support
from support import MS

ROW = 18  # pixels, of a frame, a lane and a row of the heat map
TIMES = {"cpu": "CPU time", "wait": "wait time", "wall": "wall time", "gpu": "GPU time"}
FLAME, TIMELINE, RANKS = "#flame canvas", "#timeline canvas", "#ranks canvas"


@functools.cache
def shared_browser(name):
    if not getattr(browser, name.upper()):
        raise unittest.SkipTest("needs " + name)
    started = getattr(browser, name)()
    atexit.register(started.close)
    return started


def worded(ns):
    """A time with three digits, as people read it."""
    for unit, size in (("ns", 1), ("us", 10**3), ("ms", 10**6), ("s", 10**9)):
        for decimals in (2, 1, 0) if size > 1 else (0,):
            digits = (2 * ns * 10**decimals + size) // (2 * size)
            if digits < 1000:
                return f"{digits / 10**decimals:.{decimals}f} {unit}"
    raise ValueError(ns)


def unmarked(text):
    return text.lstrip("~>*")


def weight_column(row):
    """In a row of a view of stacks, the name of the weight with callees."""
    return next(name for name in row if name.startswith("self_")).removeprefix("self_")


class PageCase(support.Case):
    """The window is 1366 by 768. Every test also checks that the page has logged no error, and asked for nothing."""

    browser_name = "Chromium"
    maxDiff = 2000

    def setUp(self):
        super().setUp()
        self.browser = shared_browser(self.browser_name)
        self.inputs = []

    def tearDown(self):
        if not (self.dir / "page.html").exists():
            return
        self.assertIsNone(self.browser.evaluate("window.broken"))
        self.assertEqual(self.browser.errors(), [])
        self.assertEqual(self.browser.requests(), [(self.dir / "page.html").as_uri()])

    def open(self, *flags):
        self.perfloom("export", *self.inputs, *flags, "-o", "page.html")
        self.browser.open(self.dir / "page.html", reuses_tab=True)

    def show(self, run):
        run.save(self)
        self.open()

    # Reading the page

    def app(self, expression):
        return self.browser.evaluate(f"perfloom.ready.then(app => {expression})")

    def of(self, selector, expression):
        return self.browser.evaluate(f"(it => {expression})(document.querySelector({json.dumps(selector)}))")

    def text(self, selector):
        return self.browser.text(selector)

    def table(self):
        """The rows that are shown, each by heading. Of two equal headings, the first counts."""
        headings, *rows = self.of("#table", "[...it.querySelectorAll('tr')].map(row => [...row.cells]"
                                            ".map(cell => cell.textContent))") or [[]]
        return [dict(reversed(list(zip(headings, row)))) for row in rows]

    def column(self, heading):
        return [row[heading] for row in self.table()]

    def entries(self, kind):
        """A list beside the flame graph: the share, the amount and the subject of each entry."""
        cells = self.browser.texts(f"#function .{kind} .entry > *")
        return list(zip(cells[::3], cells[1::3], cells[2::3]))

    def findings(self):
        cells = self.browser.texts(".finding > *")
        return dict(zip(cells[::3], zip(cells[1::3], cells[2::3])))

    def choices(self, picker):
        return [" ".join(text.split()) for text in self.browser.texts(f"#{picker} option")]

    def chosen(self, picker):
        return " ".join(self.of("#" + picker, "it.selectedOptions[0].text").split())

    def boxes(self):
        """For each depth of the flame graph, its frames from the left: the name, and the place and width in pixels."""
        return self.app("app.flame.rows.map(row => row.filter(box => box.node)"
                        ".map(box => [app.flame.name(box.node), box.x, box.width]))")

    def frames(self, depth):
        """The names at a depth, each with its percentage of the width."""
        boxes = self.boxes()
        return [(name, round(100 * width / boxes[0][0][2])) for name, _, width in (boxes + [[]])[depth]]

    def lanes(self):
        return self.app("app.timeline.view.lanes.map(lane => lane.title)")

    def tip(self):
        self.assertFalse(self.of("#tooltip", "it.hidden"))
        return self.browser.texts("#tooltip div")

    def pixels(self, canvas, x, y, width=1):
        data = self.of(canvas, f"[...it.getContext('2d').getImageData({int(x)}, {int(y)}, {int(width)}, 1).data]")
        return ["#%02x%02x%02x" % tuple(data[i:i + 3]) if data[i + 3] else None for i in range(0, len(data), 4)]

    def pixel(self, canvas, x, y):
        """Its colour, or None where nothing is drawn."""
        return self.pixels(canvas, x, y)[0]

    def colour(self, name):
        return self.of("html", f"getComputedStyle(it).getPropertyValue('--{name}').trim()")

    def is_in_view(self, selector):
        """Whether all of an element is in the window, and none of it under the bar of the selection."""
        return self.of(selector, """{
            const box = it.getBoundingClientRect(), bar = document.getElementById("selection");
            const isBelow = bar.compareDocumentPosition(it) === Node.DOCUMENT_POSITION_FOLLOWING;
            return box.height > 0 && box.top >= (isBelow ? bar.getBoundingClientRect().bottom : 0) &&
                box.bottom <= innerHeight && box.left >= 0 && box.right <= innerWidth; }""")

    # Places on a canvas

    def frame(self, name, depth):
        """The place is after the frame's text, and inside its outline."""
        x, width = next((x, width) for each, x, width in self.boxes()[depth] if each == name)
        return FLAME, x + width - 5, (depth + 0.5) * ROW - self.of("#flame .stage", "it.scrollTop")

    def moment(self, title, ms, below=0):
        """The place of a time in the lane with this title, or in one further down. With no time, it is the title's."""
        gutter, width, left, right, top = self.app("(({gutter, stage, left, right, head}) => "
                                                   "[gutter, stage.width, left, right, head - stage.top])"
                                                   "(app.timeline.view)")
        x = 40 if ms is None else gutter + (width - gutter) * (ms * MS - left) / (right - left)
        return TIMELINE, x, top + (self.lanes().index(title) + below + 0.5) * ROW

    # Working the page

    def click_text(self, selector, text):
        """Clicks the first of some elements whose text starts so."""
        index = next(i for i, each in enumerate(self.browser.texts(selector)) if each.startswith(text))
        self.browser.evaluate(f"""document.querySelector("[data-aim]")?.removeAttribute("data-aim");
            document.querySelectorAll({json.dumps(selector)})[{index}].setAttribute("data-aim", "")""")
        self.browser.click("[data-aim]")

    def open_table(self, view):
        self.browser.click(f"#table-tabs [value={view}]")

    def sort_by(self, heading):
        self.click_text("th button", heading)

    def switch(self, time):
        self.browser.click(f"#times [value={time}]")

    def pick(self, picker, words):
        """Goes with the arrow keys to the first choice that has these words."""
        steps = (next(i for i, text in enumerate(self.choices(picker)) if words in text)
                 - self.of("#" + picker, "(it.focus(), it.selectedIndex)"))
        self.browser.press(*["ArrowDown" if steps > 0 else "ArrowUp"] * abs(steps))
        self.assertIn(words, self.chosen(picker))

    def write(self, field, text):
        self.browser.click(field)
        self.browser.press("Control+a", "Backspace")
        self.browser.type(text)

    def range_flags(self):
        """The range in the bar of the selection, as `report` takes it."""
        ends = {end: self.of("#" + end, "it.value") for end in ("from", "to")}
        return [word for end, value in ends.items() if value for word in ("--" + end, value)]

    def link(self):
        """The URL follows a gesture after a short while."""
        support.wait_until(lambda: not self.app("app.store.timer"))
        return self.browser.url().partition("#")[2]

    # Comparing with `report`

    def truth(self, view, *flags):
        return self.rows(view, *self.inputs, *flags)

    def assertRows(self, shown, expected, context):
        """The page shows only the first fifty rows."""
        self.assertEqual(len(shown), min(len(expected), 50), (context, shown, expected))
        self.assertFalse(collections.Counter(shown) - collections.Counter(expected), (context, expected))

    def assertStacksAgree(self, *flags, view="function", word=worded):
        """The open table, and the total of the selection, are those of `report`. Returns the report's rows."""
        rows, table = self.truth(view, *flags), self.table()
        weight = rows and weight_column(rows[0])
        names = {"function": ["function", "module"], "line": ["function", "line"], "module": ["module"]}[view]
        own = table and next(heading for heading in table[0] if heading.startswith("self "))
        self.assertRows(
            [(*(row[name].strip("-") for name in names), unmarked(row[own]), unmarked(row["with callees"]))
             for row in table],
            [(*(str(row[name] or "").strip("-") for name in names), word(row["self_" + weight]), word(row[weight]))
             for row in rows], flags)
        self.assertEqual(unmarked(self.text("#selected b")), word(sum(row["self_" + weight] for row in rows)), flags)
        return rows

    def assertAllAgrees(self, *flags):
        """So are the widths in the flame graph, if all its frames are wide enough to be drawn."""
        rows = self.assertStacksAgree(*flags)
        whole = sum(row["self_" + weight_column(row)] for row in rows)
        boxes = self.boxes()
        for row in rows:
            covered = width = 0
            # Recursion counts once, so a frame under one of the same function adds nothing.
            for x, each in sorted(box[1:] for level in boxes for box in level if box[0] == row["function"]):
                width += max(x + each - max(x, covered), 0)
                covered = max(covered, x + each)
            self.assertAlmostEqual(width / boxes[0][0][2], row[weight_column(row)] / whole, 6, (row, flags))
        return rows

    def assertTableAgrees(self, view, columns, *flags):
        """`columns` gives the report's name for each heading."""
        def word(name, value):
            return ("-" if value is None else worded(value) if name.endswith("_ns") else
                    f"{value:,}" if name == "calls" else str(value))

        expected = [tuple(word(name, row[name]) for name in columns.values()) for row in self.truth(view, *flags)]
        self.assertTrue(expected)
        self.assertRows([tuple(unmarked(row[heading].strip()).removesuffix(" (open)") for heading in columns)
                         for row in self.table()], expected, (view, flags))

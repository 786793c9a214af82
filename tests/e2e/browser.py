"""Drives headless Chromium and Firefox through one interface, with real mouse and key events.

Every action returns once the page has drawn two more frames. A place is given in CSS pixels from the top left corner
of the first element that a selector matches, and is by default its middle.
"""
import base64
import collections
import contextlib
import json
import os
import pathlib
import re
import select
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import threading

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 120  # seconds
DRAG_STEPS = 4

# Each named key has a virtual key code for Chromium, and a character for WebDriver.
Key = collections.namedtuple("Key", "code character")
KEYS = {
    "Backspace": Key(8, "\ue003"), "Tab": Key(9, "\ue004"), "Enter": Key(13, "\ue006"), "Shift": Key(16, "\ue008"),
    "Control": Key(17, "\ue009"), "Alt": Key(18, "\ue00a"), "Escape": Key(27, "\ue00c"), "PageUp": Key(33, "\ue00e"),
    "PageDown": Key(34, "\ue00f"), "End": Key(35, "\ue010"), "Home": Key(36, "\ue011"), "ArrowLeft": Key(37, "\ue012"),
    "ArrowUp": Key(38, "\ue013"), "ArrowRight": Key(39, "\ue014"), "ArrowDown": Key(40, "\ue015"),
    "Delete": Key(46, "\ue017"), "Meta": Key(91, "\ue03d"),
}
MODIFIER_BITS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}

# Returns whether a place was hidden, and its coordinates in the window. If so, it scrolls as little as it can.
LOCATE = """(selector, x, y) => {
    const element = document.querySelector(selector);
    if (!element?.getClientRects().length)
        throw new Error("nothing on the page shows " + selector);
    const place = () => {
        const box = element.getBoundingClientRect();
        return [Math.round(box.x + (x ?? box.width / 2)), Math.round(box.y + (y ?? box.height / 2))];
    };
    const isHidden = () => !element.contains(document.elementFromPoint(...place()));
    const wasHidden = isHidden();
    for (const block of ["nearest", "center"])
        if (isHidden())
            element.scrollIntoView({block, behavior: "instant"});
    if (!document.elementFromPoint(...place()))
        throw new Error(`${place()} of ${selector} is outside the window`);
    return [wasHidden, place()];
}"""


def keys_of(chord):
    """Splits "Control+a" into its keys. The last may be "+" itself, and "Space" stands for a blank."""
    keys = [" " if key == "Space" else key for key in re.split(r"\+(?=.)", chord)]
    if not set(keys[:-1]) <= set(MODIFIER_BITS) or not (keys[-1] in KEYS or len(keys[-1]) == 1):
        raise ValueError(f"unknown key: {chord!r}")
    if "Shift" in keys and len(keys[-1]) == 1:
        keys[-1] = keys[-1].upper()
    return keys


class Browser:
    """What the two browsers share. A subclass speaks its browser's protocol, in the methods that start with "_"."""

    def __init__(self, width=1366, height=768, dark=False):
        self.home = pathlib.Path(tempfile.mkdtemp(prefix="perfloom-browser-"))
        self.size, self.dark = (width, height, 1), dark
        self.process, self.tab, self.path, self.events, self.last_id = None, None, None, [], 0
        self.log = collections.deque(maxlen=20)
        self.log_reader = threading.Thread(target=lambda: self.log.extend(self.process.stderr), daemon=True)
        self.resources = contextlib.ExitStack()
        self.resources.callback(shutil.rmtree, self.home, ignore_errors=True)
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def launch(self, *command, **variables):
        """Starts the browser so that it dies with this process, even if that is killed."""
        self.process = self.resources.enter_context(subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, bufsize=0, start_new_session=True,
            env={"PATH": os.environ["PATH"], "HOME": self.home, "TMPDIR": self.home, "LANG": "C.UTF-8", **variables}))
        self.resources.callback(self.kill)

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        # Crash handlers leave the process group, but share the log. It ends when the last of them has.
        if self.log_reader.is_alive():
            self.log_reader.join(PATIENCE)

    def close(self):
        self.resources.close()

    def read_some(self, source, at_most=1 << 20):
        data = select.select([source], [], [], PATIENCE)[0] and os.read(source.fileno(), at_most)
        if not data:
            raise RuntimeError(f"{type(self).__name__} has ended, or does not answer:\n"
                               + b"".join(self.log.copy()).decode(errors="replace"))
        return data

    def receive(self):
        message = json.loads(self._receive())
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        self._send({"id": self.last_id, "method": method, "params": params})
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']} {reply.get('message', '')}")
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))")

    def await_ready(self):
        self.evaluate("Promise.resolve(window.perfloom?.ready).then(() => {})")
        self.settle()

    @contextlib.contextmanager
    def awaiting(self, event):
        """Waits after the block for an event that the browser may deliver later than it answers."""
        self.evaluate(f"""void (window.awaitedByTest = new Promise(done =>
            addEventListener("{event}", () => done(), {{once: true, capture: true, passive: true}})))""")
        yield
        self.evaluate("window.awaitedByTest ?? Promise.reject(new Error('the browser has left the page'))")
        self.settle()

    def flush_address(self):
        """The page rewrites its address after a delay. Amid a navigation, that makes Firefox answer early or never."""
        self.evaluate("window.perfloom?.ready.then(app => app.store.flush(), () => {})")

    def open(self, path, fragment="", reuses_tab=False):
        """Loads a file with no errors or requests yet. Another file loads twice as fast in the old tab."""
        if not reuses_tab or self.path in (None, path):
            self._replace_tab()
            self._resize(*self.size)
        else:
            self.flush_address()
        self.path = path
        self.events.clear()
        fragment = fragment.removeprefix("#")
        self._navigate(pathlib.Path(path).absolute().as_uri() + (fragment and "#" + fragment))
        self.await_ready()

    def reload(self):
        self.flush_address()
        self._reload()
        self.await_ready()

    def back(self):
        """Goes back among the entries that the page has made in the history."""
        with self.awaiting("popstate"):
            self._traverse(-1)

    def forward(self):
        with self.awaiting("popstate"):
            self._traverse(1)

    def url(self):
        return self.evaluate("location.href")

    def resize(self, width, height, scale=1):
        """The size also holds for the pages that open later."""
        self.size = (width, height, scale)
        if self.tab:
            self._resize(*self.size)
            self.evaluate(f"""(async () => {{
                while (innerWidth !== {width} || innerHeight !== {height})
                    await new Promise(requestAnimationFrame);
            }})()""")
            self.settle()

    def evaluate(self, script):
        """Returns the script's value, or what its promise resolves to, as JSON carries it."""
        return json.loads(self._evaluate_to_json(script) or "null")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def hover(self, selector, x=None, y=None):
        """Returns the pointer's place in the window."""
        locate = f"({LOCATE})(...{json.dumps([selector, x, y])})"
        was_hidden, place = self.evaluate(locate)
        if was_hidden:
            self.settle()  # A page may lay itself out anew when it is scrolled.
            _, place = self.evaluate(locate)
        self._move(*place)
        self.settle()
        return place

    def click(self, selector, x=None, y=None):
        self._click(*self.hover(selector, x, y), times=1)
        self.settle()

    def double_click(self, selector, x=None, y=None):
        self._click(*self.hover(selector, x, y), times=2)
        self.settle()

    def drag(self, selector, x0, y0, x1, y1):
        x, y = self.hover(selector, x0, y0)
        self._drag([(round(x + (x1 - x0) * step / DRAG_STEPS), round(y + (y1 - y0) * step / DRAG_STEPS))
                    for step in range(DRAG_STEPS + 1)])
        self.settle()

    def wheel(self, selector, x, y, dy, ctrl=False):
        place = self.hover(selector, x, y)
        with self.awaiting("wheel"):
            self._wheel(*place, round(dy), ctrl)

    def press(self, *chords):
        """Presses one after the other, each a character or a name in KEYS, with modifiers as in "Shift+Tab"."""
        for chord in chords:
            self._press(keys_of(chord))
            self.settle()

    def type(self, text):
        for character in text:
            self._press(["Enter" if character == "\n" else character])
        self.settle()

    def screenshot(self):
        """Returns the window's contents as a PNG file's bytes."""
        self.settle()
        return base64.b64decode(self._screenshot())

    def errors(self):
        """Returns the texts of the uncaught exceptions and logged errors since open()."""
        self.settle()
        return self._errors()

    def requests(self):
        """Returns the addresses that were asked for since open(), once each and without fragments."""
        self.settle()
        urls = (url.partition("#")[0] for url in self._requests())
        return [url for url in dict.fromkeys(urls) if not url.startswith(("data:", "blob:"))]


class Chromium(Browser):
    """Speaks the DevTools protocol, on the browser's descriptors 3 and 4."""

    def _start(self):
        self.unread, self.session = b"", {}
        self.launch(
            "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", CHROMIUM, "--headless", "--remote-debugging-pipe",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # The sandbox refuses root.
            "--disable-gpu", "--disable-dev-shm-usage", "--disable-smooth-scrolling", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-ipc-flooding-protection",
            f"--user-data-dir={self.home}", "about:blank")
        self.log_reader.start()
        self.call("Browser.getVersion")

    def _send(self, request):
        self.process.stdin.write(json.dumps({**request, **self.session}).encode() + b"\0")

    def _receive(self):
        while b"\0" not in self.unread:
            self.unread += self.read_some(self.process.stdout)
        text, self.unread = self.unread.split(b"\0", 1)
        return text

    def _replace_tab(self):
        self.session = {}
        if self.tab:
            self.call("Target.closeTarget", **self.tab)
        self.tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **self.tab)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(domain + ".enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": "dark" if self.dark else "light"}])

    def _load(self, method, **params):
        """The blank page of a new tab may announce its load late, so only a load after the navigation counts."""
        first = len(self.events)
        if error := self.call(method, **params).get("errorText"):
            raise RuntimeError(f"{method} {params}: {error}")
        navigated = False
        while True:
            if first == len(self.events):
                self.receive()
                continue
            event, first = self.events[first], first + 1
            if event["method"] == "Page.frameNavigated":
                navigated |= event["params"]["frame"]["url"] != "about:blank"
            elif event["method"] == "Page.loadEventFired" and navigated:
                return

    def _navigate(self, url):
        self._load("Page.navigate", url=url)
        self.call("Page.resetNavigationHistory")

    def _reload(self):
        self._load("Page.reload")

    def _traverse(self, delta):
        history = self.call("Page.getNavigationHistory")
        index = history["currentIndex"] + delta
        if not 0 <= index < len(history["entries"]):
            raise RuntimeError("no such history entry")
        self.call("Page.navigateToHistoryEntry", entryId=history["entries"][index]["id"])

    def _resize(self, width, height, scale):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                  mobile=False)

    def _run(self, method, **params):
        reply = self.call(method, awaitPromise=True, **params)
        if "exceptionDetails" in reply:
            raise RuntimeError(self._describe(reply))
        return reply["result"]

    def _evaluate_to_json(self, script):
        result = self._run("Runtime.evaluate", expression=script)
        if "objectId" not in result:
            return json.dumps(result.get("value"))
        return self._run("Runtime.callFunctionOn", objectId=result["objectId"],
                         functionDeclaration="function () { return JSON.stringify(this); }").get("value")

    def _mouse(self, kind, x, y, **details):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **details)

    def _move(self, x, y):
        self._mouse("mouseMoved", x, y)

    def _click(self, x, y, times):
        for count in range(1, times + 1):
            self._mouse("mousePressed", x, y, button="left", buttons=1, clickCount=count)
            self._mouse("mouseReleased", x, y, button="left", clickCount=count)

    def _drag(self, places):
        self._mouse("mousePressed", *places[0], button="left", buttons=1, clickCount=1)
        for place in places[1:]:
            self._mouse("mouseMoved", *place, button="left", buttons=1)
        self._mouse("mouseReleased", *places[-1], button="left", clickCount=1)

    def _wheel(self, x, y, dy, ctrl):
        self._mouse("mouseWheel", x, y, deltaX=0, deltaY=dy, modifiers=MODIFIER_BITS["Control"] if ctrl else 0)

    def _key(self, kind, key, held):
        text = "\r" if key == "Enter" else "" if key in KEYS else key
        code = KEYS[key].code if key in KEYS else ord(key.upper()) if re.fullmatch("[A-Za-z0-9 ]", key) else 0
        is_shortcut = {"Alt", "Control", "Meta"} & set(held)
        self.call("Input.dispatchKeyEvent", type=kind, key=key, text="" if is_shortcut else text,
                  windowsVirtualKeyCode=code, modifiers=sum(MODIFIER_BITS.get(name, 0) for name in held))

    def _press(self, keys):
        for index, key in enumerate(keys):
            self._key("keyDown", key, keys[:index + 1])
        for index, key in reversed(list(enumerate(keys))):
            self._key("keyUp", key, keys[:index])

    def _screenshot(self):
        return self.call("Page.captureScreenshot")["data"]

    @staticmethod
    def _describe(failure):
        details = failure["exceptionDetails"]
        return details.get("exception", {}).get("description") or json.dumps(details)

    def _errors(self):
        return [*map(self._describe, self.seen("Runtime.exceptionThrown")),
                *(event["entry"]["text"] for event in self.seen("Log.entryAdded")
                  if event["entry"]["level"] == "error"),
                *(" ".join(str(part.get("value", part.get("description"))) for part in event["args"])
                  for event in self.seen("Runtime.consoleAPICalled") if event["type"] in ("error", "assert"))]

    def _requests(self):
        return [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]


class Firefox(Browser):
    """Speaks WebDriver BiDi, over a WebSocket on the loopback interface."""

    # Remote control itself turns off updates and most reporting. These stop the rest, and all look-ups of names.
    PREFERENCES = {
        "network.dns.disabled": True, "network.trr.mode": 5, "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
        "app.normandy.enabled": False, "browser.region.network.url": "", "browser.region.update.enabled": False,
        "browser.newtabpage.enabled": False, "browser.newtab.preload": False, "browser.topsites.contile.enabled": False,
        "browser.safebrowsing.malware.enabled": False, "browser.safebrowsing.phishing.enabled": False,
        "datareporting.healthreport.uploadEnabled": False, "datareporting.policy.dataSubmissionEnabled": False,
        "datareporting.usage.uploadEnabled": False, "dom.push.connection.enabled": False,
        "extensions.update.enabled": False, "extensions.systemAddon.update.enabled": False,
        "extensions.getAddons.cache.enabled": False, "media.gmp-manager.updateEnabled": False,
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        # Scrolling takes no time, and a test may change the address as often as it likes.
        "general.smoothScroll": False, "dom.navigation.navigationRateLimit.count": 0,
        "dom.ipc.processPrelaunch.enabled": False,
    }

    def _start(self):
        preferences = {**self.PREFERENCES, "layout.css.prefers-color-scheme.content-override": 0 if self.dark else 1}
        (self.home / "user.js").write_text(
            "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()))
        # Without MOZ_REMOTE_SETTINGS_DEVTOOLS, a released Firefox ignores services.settings.server.
        self.launch("sh", "-c", 'exec "$@" >&2', "sh", FIREFOX, "--headless", "--no-remote", "--profile", self.home,
                    "--remote-debugging-port", "0", "about:blank",
                    MOZ_CRASHREPORTER_DISABLE="1", MOZ_REMOTE_SETTINGS_DEVTOOLS="1")
        self.log.append(b"")
        while not (address := re.search(rb"BiDi listening on ws://(127\.0\.0\.1):(\d+)\s", self.log[0])):
            self.log[0] += self.read_some(self.process.stderr)
        self.log_reader.start()
        self._connect(address[1].decode(), int(address[2]))
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent", "browsingContext.load"])

    def _connect(self, host, port):
        self.socket = self.resources.enter_context(socket.create_connection((host, port), PATIENCE))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(
            f"GET /session HTTP/1.1\r\nHost: {host}:{port}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
            f"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {base64.b64encode(os.urandom(16)).decode()}\r\n\r\n"
            .encode())
        reply = b""
        while not reply.endswith(b"\r\n\r\n"):
            reply += self._read(1)
        if not reply.startswith(b"HTTP/1.1 101"):
            raise RuntimeError(f"Firefox refuses the WebSocket: {reply}")

    def _read(self, size):
        data = b""
        while len(data) < size:
            data += self.read_some(self.socket, size - len(data))
        return data

    def _send(self, request):
        """Sends one final text frame. A client must mask it, and Firefox refuses a mask of zeros."""
        text = json.dumps(request).encode()
        size = (struct.pack("!B", 0x80 | len(text)) if len(text) < 126 else
                struct.pack("!BH", 0x80 | 126, len(text)) if len(text) < 1 << 16 else
                struct.pack("!BQ", 0x80 | 127, len(text)))
        self.socket.sendall(b"\x81" + size + b"\xff" * 4 + bytes(byte ^ 0xff for byte in text))

    def _receive(self):
        kind, size = self._read(2)
        if kind != 0x81:
            raise RuntimeError(f"Firefox sent a WebSocket frame of kind {kind:#x}, and no whole text")
        if size >= 126:
            size = int.from_bytes(self._read(2 if size == 126 else 8), "big")
        return self._read(size)

    def _replace_tab(self):
        old, self.tab = self.tab, self.call("browsingContext.create", type="tab")["context"]
        if old:
            self.call("browsingContext.close", context=old)

    def _navigate(self, url):
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")

    def _reload(self):
        self.call("browsingContext.reload", context=self.tab, wait="complete")

    def _traverse(self, delta):
        self.call("browsingContext.traverseHistory", context=self.tab, delta=delta)

    def _resize(self, width, height, scale):
        self.call("browsingContext.setViewport", context=self.tab, viewport={"width": width, "height": height},
                  devicePixelRatio=scale)

    def _run(self, method, **params):
        reply = self.call(method, target={"context": self.tab}, awaitPromise=True,
                          serializationOptions={"maxObjectDepth": 0}, **params)
        if "exceptionDetails" in reply:
            raise RuntimeError(reply["exceptionDetails"]["text"])
        return reply["result"]

    def _evaluate_to_json(self, script):
        result = self._run("script.evaluate", expression=script, resultOwnership="root")
        if result["type"] == "undefined":
            return None
        return self._run("script.callFunction", functionDeclaration="value => JSON.stringify(value)",
                         arguments=[{"handle": result["handle"]} if "handle" in result else result]).get("value")

    def _perform(self, **sources):
        """Performs the first action of every source, then the second, and so on."""
        self.call("input.performActions", context=self.tab,
                  actions=[{"type": kind, "id": kind, "actions": actions} for kind, actions in sources.items()])

    @staticmethod
    def _moves(*places):
        return [{"type": "pointerMove", "x": x, "y": y} for x, y in places]

    def _move(self, x, y):
        self._perform(pointer=self._moves((x, y)))

    def _click(self, x, y, times):
        # Firefox counts on from the last click, unless the input's state is dropped.
        self.call("input.releaseActions", context=self.tab)
        self._perform(pointer=self._moves((x, y)) + [{"type": "pointerDown", "button": 0},
                                                     {"type": "pointerUp", "button": 0}] * times)

    def _drag(self, places):
        self.call("input.releaseActions", context=self.tab)
        self._perform(pointer=[*self._moves(places[0]), {"type": "pointerDown", "button": 0},
                               *self._moves(*places[1:]), {"type": "pointerUp", "button": 0}])

    def _wheel(self, x, y, dy, ctrl):
        self._perform(
            key=[self._key("keyDown", "Control"), {"type": "pause"}, self._key("keyUp", "Control")] if ctrl else [],
            wheel=[{"type": "pause"}, {"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": dy}])

    @staticmethod
    def _key(kind, key):
        return {"type": kind, "value": KEYS[key].character if key in KEYS else key}

    def _press(self, keys):
        self._perform(key=[self._key("keyDown", key) for key in keys] + [self._key("keyUp", key) for key in keys[::-1]])

    def _screenshot(self):
        return self.call("browsingContext.captureScreenshot", context=self.tab)["data"]

    def _errors(self):
        return [entry["text"] for entry in self.seen("log.entryAdded") if entry["level"] == "error"]

    def _requests(self):
        """Firefox reports no request for a local file, so of those only the pages that loaded are known."""
        return [*(event["url"] for event in self.seen("browsingContext.load") if event["url"].startswith("file:")),
                *(event["request"]["url"] for event in self.seen("network.beforeRequestSent"))]

import base64
import os
import shutil
import time

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


class Browser:
    """Chromium, with a real pointer and real keys."""

    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in [*FLAGS, f"--user-data-dir={folder / 'profile'}"] + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.downloads = folder / "downloads"
        options.add_experimental_option("prefs", {"download.default_directory": str(self.downloads)})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.send = self.driver.execute_cdp_cmd

    def open(self, page, width=1300, theme="light", medium="screen", scripts=True):
        self.send("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.send("Emulation.setEmulatedMedia", {"media": medium, "features": features})
        self.driver.get(page.as_uri())
        if not scripts:
            return
        self.wait_for(lambda: self("!document.getElementById('lanes') || document.body.dataset.ready"))
        self.settle()

    def __call__(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait_for(self, condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        raise TimeoutError(self.errors())

    def settle(self):
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return [element.get_attribute("textContent") for element in self.all(selector)]

    def click(self, selector, number=0):
        self.all(selector)[number].click()
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def mouse(self, selector, *steps):
        """Each step is an action and a place, in pixels from the element's top left."""
        corner = self(f"document.querySelector('{selector}').getBoundingClientRect()")
        is_down = False
        for action, x, y in steps:
            is_down = action == "Pressed" or (is_down and action == "Moved")
            button = "none" if action == "Moved" and not is_down else "left"
            where = {"x": corner["x"] + x, "y": corner["y"] + y, "buttons": int(is_down), "clickCount": 1}
            self.send("Input.dispatchMouseEvent", {"type": "mouse" + action, "button": button} | where)
        self.settle()

    def click_at(self, selector, x, y):
        self.mouse(selector, ("Pressed", x, y), ("Released", x, y))

    def download(self, selector, number=0):
        link = self.all(selector)[number]
        file = self.downloads / link.get_attribute("download")
        file.unlink(missing_ok=True)
        link.click()
        self.wait_for(lambda: file.exists() and file.stat().st_size)
        return file

    def print_to_a4(self, file):
        pdf = self.send("Page.printToPDF", {"paperWidth": 8.27, "paperHeight": 11.69})
        file.write_bytes(base64.b64decode(pdf["data"]))

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

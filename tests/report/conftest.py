"""Reading a page as a person does: its text, and each curve's values off the labels of its axes."""

import re
import xml.etree.ElementTree as ET
from html import unescape

import numpy as np
import pytest


class Figure:
    def __init__(self, markup):
        self._root = ET.fromstring(markup)
        self.title = self._root.findtext("figcaption/b")
        self.caption = self._root.findtext("small")
        keys = self._root.findall("figcaption/span/i")
        self.legend = {key.tail: key.get("class") for key in keys}
        self.states = [bar.get("class") for bar in self._root.iter("rect")]

    def ticks(self, axis):
        labels = self._root.findall(f"svg/g[@class='{axis}']/text")
        return {label.text: float(label.get(axis).rstrip("%")) / 100 for label in labels}

    def places(self, style="series0"):
        """Return [points, 2], as shares of the width from the left and of the height from the top."""
        plot = self._root.find("svg/svg")
        path = plot.findall(f"path[@class='{self.legend.get(style, style)}']")[-1].get("d")
        pieces = [np.array(re.findall(r"-?\d+", piece), float) for piece in path.split("M")[1:]]
        points = np.vstack([piece.reshape(-1, 2).cumsum(0) for piece in pieces])
        return points / np.array([plot.get("viewBox").split()[2:]], float)

    def values(self, style="series0", axis="y"):
        ticks = self.ticks(axis)
        numbers = np.array([float(text.replace(",", "")) for text in ticks])
        places = self.places(style)[:, "xy".index(axis)]
        if np.allclose(np.diff(numbers), numbers[1] - numbers[0]):
            return np.polyval(np.polyfit([*ticks.values()], numbers, 1), places)
        return np.exp(np.polyval(np.polyfit([*ticks.values()], np.log(numbers), 1), places))


class Page:
    def __init__(self, html):
        self.html = html
        shown = re.sub(
            r"<(style|footer id=.help.|svg).*?</(style|footer|svg)>", "", html, flags=re.S
        )
        self.text = " ".join(unescape(re.sub(r"<[^>]*>", " ", shown)).split())
        self.figures = {f.title: f for f in map(Figure, re.findall(r"<figure>.*?</figure>", html))}

    @property
    def sections(self):
        found = re.findall(r'<section id="unit-(.*?)">(.*?)</section>', self.html, re.S)
        return {name: Page(html) for name, html in found}


@pytest.fixture(scope="session")
def read_page():
    return Page

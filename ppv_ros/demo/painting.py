"""Pictures of shop fronts, signs and paving, drawn from a seed."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from ppv_ros.frame import Image

PIXELS_PER_METRE = 56
DUSK_LIGHT = 0.45  # the share of daylight left on whatever has no lamp

_CONSONANTS, _VOWELS = list("BDFKLMRSTVWZ"), list("AEIOUY")
_TRADES = ("CAFE", "BOOKS", "DELI", "TOYS", "BIKES", "HATS", "TEA", "MAPS", "FISH", "ART", "INN")


class Box(NamedTuple):
    """In metres from the picture's top left corner."""

    x: float
    y: float
    width: float
    height: float

    def inset(self, margin: float) -> Box:
        return Box(
            self.x + margin, self.y + margin, self.width - 2 * margin, self.height - 2 * margin
        )

    def columns(self, count: int) -> list[Box]:
        width = self.width / count
        return [self._replace(x=self.x + n * width, width=width) for n in range(count)]

    def rows(self, count: int) -> list[Box]:
        height = self.height / count
        return [self._replace(y=self.y + n * height, height=height) for n in range(count)]


class Painter:
    """Draws the same things by day and at dusk, given the same random numbers."""

    def __init__(self, width: float, height: float, rng: np.random.Generator, dusk: bool) -> None:
        self.box = Box(0, 0, width, height)
        self.image: Image = np.zeros((_pixels(height), _pixels(width)), np.uint8)
        self.rng = rng
        self.dusk = dusk

    def tone(self, low: float, high: float, lamp: float = DUSK_LIGHT) -> float:
        return self.rng.uniform(low, high) * (lamp if self.dusk else 1)

    def contrasting_tones(self, lamp: float = DUSK_LIGHT) -> tuple[float, float]:
        dark, light = self.tone(15, 80, lamp), self.tone(190, 250, lamp)
        return (dark, light) if self.rng.random() < 0.5 else (light, dark)

    def part(self, box: Box) -> Image:
        rows = slice(_pixels(box.y), _pixels(box.y + box.height))
        return self.image[rows, _pixels(box.x) : _pixels(box.x + box.width)]

    def fill(self, box: Box, tone: float) -> None:
        self.part(box)[:] = int(tone)

    def masonry(self, box: Box, stone: tuple[float, float], tone: float, spread: float) -> None:
        """Courses of stones of this width and height, each a little off the tone."""
        part = self.part(box)
        width, height = _pixels(stone[0]), _pixels(stone[1])
        count = part.shape[0] // height + 1, part.shape[1] // width + 2
        stones = np.clip(tone * self.rng.normal(1, spread, count), 0, 255).astype(np.uint8)
        courses = stones.repeat(width, axis=1)
        courses[:, ::width] = int(0.85 * tone)
        courses[::2] = np.roll(courses[::2], width // 2, axis=1)
        part[:] = courses.repeat(height, axis=0)[: part.shape[0], : part.shape[1]]
        part[::height] = int(0.85 * tone)

    def write(self, box: Box, text: str, tone: float) -> None:
        font = cv2.FONT_HERSHEY_DUPLEX
        (width, height), descent = cv2.getTextSize(text, font, 1.5, 4)
        letters = np.zeros((height + descent + 4, width + 8), np.uint8)
        cv2.putText(letters, text, (4, height + 2), font, 1.5, (255,), 4, cv2.LINE_AA)
        part = self.part(box)
        ink = cv2.resize(letters, part.shape[::-1], interpolation=cv2.INTER_AREA) / 255
        part[:] = part + ink * (tone - part)

    def shapes(self, box: Box, count: int, lamp: float) -> None:
        part = self.part(box)
        size = np.array(part.shape[::-1])
        for _ in range(count):
            tone = (self.tone(10, 250, lamp),)
            centre = self.rng.uniform(0.1, 0.9, 2) * size
            radius = self.rng.uniform(0.12, 0.3) * size.min()
            if self.rng.random() < 0.4:
                cv2.circle(part, centre.astype(int).tolist(), int(radius), tone, -1, cv2.LINE_AA)
            else:
                corners = centre + radius * self.rng.uniform(-1.8, 1.8, (3, 2))
                cv2.fillConvexPoly(part, corners.astype(np.int32), tone, cv2.LINE_AA)

    def name(self) -> str:
        letters = (_CONSONANTS, _VOWELS) * 3
        name = "".join(map(self.rng.choice, letters[: self.rng.integers(4, 7)]))
        return name if self.rng.random() < 0.5 else name.title()

    def poster(self, box: Box, lamp: float = DUSK_LIGHT) -> None:
        paper, ink = self.contrasting_tones(lamp)
        self.fill(box, ink)
        sheet = box.inset(0.05)
        self.fill(sheet, paper)
        self.shapes(sheet._replace(height=0.72 * sheet.height), 7, lamp)
        self.write(sheet.rows(4)[-1], self.name(), ink)

    def shelves(self, box: Box) -> None:
        self.fill(box, self.tone(25, 60, lamp=1.5))
        for shelf in box.rows(int(self.rng.integers(2, 5))):
            for slot in shelf.columns(int(self.rng.integers(3, 7))):
                gap = self.rng.uniform(0.15, 1) * slot.height
                ware = Box(slot.x, slot.y + gap, 0.8 * slot.width, slot.height - gap)
                self.fill(ware, self.tone(90, 250, lamp=1))
            self.fill(shelf._replace(height=0.04), self.tone(150, 200, lamp=1))

    def window(self, box: Box, panes: tuple[int, int], frame: float) -> None:
        self.fill(Box(box.x - 0.1, box.y + box.height, box.width + 0.2, 0.1), 0.6 * frame)
        self.fill(box, frame)
        lamp = 3.5 if self.rng.random() < 0.3 else DUSK_LIGHT
        glass, blind = self.tone(25, 70, lamp), self.tone(110, 200)
        drawn = max(self.rng.uniform(-0.6, 0.8), 0) * box.height
        for column in box.inset(0.04).columns(panes[0]):
            for pane in (row.inset(0.03) for row in column.rows(panes[1])):
                self.fill(pane, glass)
                covered = min(max(box.y + drawn - pane.y, 0), pane.height)
                self.fill(pane._replace(height=covered), blind)

    def door(self, box: Box) -> None:
        wood, trim = self.contrasting_tones()
        self.fill(box, trim)
        number, *panels = box.inset(0.08).rows(int(self.rng.integers(3, 6)))
        self.fill(box.inset(0.08), wood)
        self.write(number.inset(0.1), str(self.rng.integers(1, 200)), trim)
        for row in panels:
            for panel in row.columns(2):
                self.fill(panel.inset(0.08), 0.65 * wood + 0.35 * trim)

    def shop(self, box: Box) -> None:
        board, ink = self.contrasting_tones(lamp=0.8)
        depth = self.rng.uniform(0.6, 1.2)
        fascia = box._replace(height=depth).inset(0.08)
        self.fill(fascia, board)
        margin = self.rng.uniform(0.05, 0.2) * box.width
        title = Box(box.x + margin, fascia.y + 0.08, box.width - 2 * margin, depth - 0.3)
        trade = self.rng.choice(_TRADES) if self.rng.random() < 0.3 else self.name()
        self.write(title, f"{self.name()} {trade}", ink)
        bays = Box(0.2, box.y + depth, box.width - 0.4, box.height - depth).columns(
            int(self.rng.integers(3, 5))
        )
        entrance = bays.pop(self.rng.integers(len(bays)))
        self.door(entrance.inset(0.2)._replace(height=entrance.height - 0.2))
        for bay in bays:
            display = bay._replace(height=self.rng.uniform(0.6, 0.95) * bay.height).inset(0.15)
            if self.rng.random() < 0.5:
                self.poster(display)
            else:
                self.fill(display.inset(-0.06), ink)
                self.shelves(display)

    def storeys(self, box: Box, count: int) -> None:
        across = int(self.rng.integers(2, 5))
        panes = int(self.rng.integers(1, 4)), int(self.rng.integers(1, 4))
        frame, trim = self.tone(170, 250), self.tone(60, 230)
        margin, height = self.rng.uniform(0.2, 0.3), self.rng.uniform(1.2, 1.8)
        for storey in box.rows(count):
            self.fill(storey._replace(height=0.14), trim)
            for bay in storey.columns(across):
                side = margin * bay.width
                opening = Box(bay.x + side, bay.y + 0.5, bay.width - 2 * side, height)
                if self.rng.random() < 0.15:
                    self.poster(opening.inset(-0.15))
                else:
                    self.window(opening, panes, frame)


def house(width: float, storeys: int, rng: np.random.Generator, dusk: bool) -> Image:
    lower, upper = rng.uniform(3.2, 4.8), storeys * rng.uniform(2.4, 3.0)
    painter = Painter(width, upper + lower, rng, dusk)
    stone = rng.uniform(0.3, 0.9), rng.uniform(0.12, 0.35)
    painter.masonry(painter.box, stone, painter.tone(95, 215), rng.uniform(0.01, 0.06))
    painter.storeys(Box(0, 0, width, upper), storeys)
    painter.shop(Box(0, upper, width, lower))
    painter.fill(painter.box._replace(width=0.1), painter.tone(40, 90))  # a drainpipe
    painter.fill(painter.box._replace(height=0.25), painter.tone(40, 90))  # the eaves
    return painter.image


def sign(width: float, height: float, rng: np.random.Generator, dusk: bool) -> Image:
    painter = Painter(width, height, rng, dusk)
    painter.poster(painter.box, lamp=0.8)
    return painter.image


def paving(width: float, length: float, rng: np.random.Generator, dusk: bool) -> Image:
    painter = Painter(width, length, rng, dusk)
    painter.masonry(painter.box, (0.7, 0.7), painter.tone(158, 160), 0.03)
    road = Box(0.29 * width, 0, 0.42 * width, length)
    painter.fill(Box(road.x - 0.12, 0, road.width + 0.24, length), painter.tone(195, 197))
    painter.masonry(road, (0.25, 0.18), painter.tone(104, 106), 0.05)
    return painter.image


def _pixels(metres: float) -> int:
    return round(metres * PIXELS_PER_METRE)

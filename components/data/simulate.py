"""A seeded, simulated food-delivery log of impressions and clicks."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from pydantic import Field

from ..arrays import Floats, Ints, changes, run_starts
from ..settings import Settings
from .simulated_catalog import CUISINES, MEAL_HOURS, make_catalog

START = 1_767_571_200
"""Monday 5 January 2026, in Unix seconds. The simulated town keeps UTC."""
_DAY = 86_400
_SHORTLIST = 12
_PROMOTION_DAYS = 4
_PAGE = 2


class Simulation(Settings):
    """Each effect is a strength: 0 removes it, and 1 is the usual."""

    seed: int = Field(default=0, ge=0)
    users: int = Field(default=700, ge=1)
    shops: int = Field(default=40, ge=2)
    dishes_per_shop: int = Field(default=8, ge=1, le=25)
    days: int = Field(default=42, ge=1)
    sessions_per_day: float = Field(default=0.3, gt=0)
    pages_per_session: float = Field(default=3, ge=1)
    """The mean. The impressions of a page share a timestamp."""
    taste: float = Field(default=1, ge=0)
    """Users have cuisines and a shop that they like."""
    meals: float = Field(default=1, ge=0)
    """Sessions gather at meal times, and each meal has its cuisines."""
    weekends: float = Field(default=1, ge=0)
    """Weekends shift demand from salads to groceries."""
    promotions: float = Field(default=1, ge=0)
    """A shop's promotion raises its traffic and clicks for a few days."""
    recency: float = Field(default=1, ge=0)
    """A click draws the user back to that cuisine, fading over days."""
    sessions: float = Field(default=1, ge=0)
    """Within a session, the shop of the latest click draws the next."""


def simulate(settings: Simulation, truth: bool = False) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Events (user_id, item_id, timestamp, clicked, slot), oldest first, and the catalogue.

    `truth` adds each click's true `logit`, and a column with each effect's part of it.
    """
    random = np.random.default_rng(settings.seed)
    catalog = make_catalog(settings.shops, settings.dishes_per_shop, random)
    town = _Town(settings, random)
    user, start = _sessions(settings, random)
    visit = np.arange(len(user)) - run_starts(changes(user))
    pages = []
    # Every user's nth session is played at once. A user's own sessions follow one another.
    for number in range(visit.max() + 1):
        users = user[visit == number]
        now = np.maximum(start[visit == number], town.free_at[users])
        town.session_shop[users] = -1
        while len(users):
            pages += town.show_page(users, now)
            town.free_at[users] = now = now + random.integers(4, 40, len(users))
            stays = random.random(len(users)) > 1 / settings.pages_per_session
            users, now = users[stays], now[stays]
    events = pl.concat(pages).sort("timestamp", "user_id", "slot")
    if not truth:
        events = events.select("user_id", "item_id", "timestamp", "clicked", "slot")
    return events.with_columns(
        user_id="u" + pl.col("user_id").cast(pl.String),
        item_id="d" + pl.col("item_id").cast(pl.String),
    ), catalog


def _sessions(settings: Simulation, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Each session's user and start, by user and then by time."""
    appetite = random.gamma(3, settings.sessions_per_day * settings.days / 3, settings.users)
    user = np.repeat(np.arange(settings.users), random.poisson(appetite).clip(min=1))
    habits = random.dirichlet([1.5, 3, 3, 1], settings.users).cumsum(axis=1)
    meal = (random.random(len(user))[:, None] > habits[user, :-1]).sum(axis=1)
    at_meal = random.normal(np.array(MEAL_HOURS)[meal], 0.7)
    keeps_habit = random.random(len(user)) < 1 - 0.1**settings.meals
    hour = np.where(keeps_habit, at_meal, random.uniform(0, 24, len(user))) % 24
    start = (
        START + random.integers(settings.days, size=len(user)) * _DAY + (hour * 3600).astype(int)
    )
    order = np.lexsort((start, user))
    return user[order], start[order]


@dataclass
class _Town:
    settings: Simulation
    random: np.random.Generator

    def __post_init__(self) -> None:
        settings, random = self.settings, self.random
        self.quality = random.normal(0, 0.6, settings.shops * settings.dishes_per_shop)
        self.taste = random.normal(0, 0.8, (settings.users, len(CUISINES)))
        self.favourite_shop = random.integers(settings.shops, size=settings.users)
        self.eagerness = random.normal(-2.4, 0.4, settings.users)
        begins = random.random((settings.shops, settings.days + _PROMOTION_DAYS - 1)) < 0.02
        windows = np.lib.stride_tricks.sliding_window_view(begins, _PROMOTION_DAYS, axis=1)
        self.promoted = np.asarray(windows.any(axis=2))  # [shops, days]
        self.last_cuisine = np.full(settings.users, -1)
        self.last_click = np.full(settings.users, START)
        self.session_shop = np.full(settings.users, -1)
        self.free_at = np.full(settings.users, START)

    def appeal(self, user: Ints, item: Ints, now: Ints) -> dict[str, Floats]:
        """In logits, by cause. The three arguments broadcast."""
        settings = self.settings
        shop = item // settings.dishes_per_shop
        cuisine = shop % len(CUISINES)
        day, second = np.divmod(now - START, _DAY)
        hours_off = (second[..., None] / 3600 - np.array(MEAL_HOURS) + 12) % 24 - 12
        suits_meal = np.array([kind.meals for kind in CUISINES])[cuisine, abs(hours_off).argmin(-1)]
        suits_weekend = np.array([kind.weekend for kind in CUISINES])[cuisine] * (day % 7 >= 5)
        craving = (cuisine == self.last_cuisine[user]) * np.exp(
            (self.last_click[user] - now) / _DAY
        )
        liking = self.taste[user, cuisine] + 1.5 * (shop == self.favourite_shop[user])
        promoted = self.promoted[shop, day.clip(max=settings.days - 1)]
        return {
            "quality": self.quality[item],
            "taste": settings.taste * liking,
            "meals": settings.meals * suits_meal,
            "weekends": settings.weekends * suits_weekend,
            "promotions": settings.promotions * 1.5 * promoted,
            "recency": settings.recency * craving,
            "sessions": settings.sessions * 1.5 * (shop == self.session_shop[user]),
        }

    def show_page(self, users: Ints, now: Ints) -> list[pl.DataFrame]:
        """An imperfect recommender fills each slot, and the user clicks or does not."""
        random, n_items = self.random, len(self.quality)
        # Distinct items: a random one, and others at distinct random distances from it.
        offsets = random.choice(n_items, min(_SHORTLIST, n_items), replace=False)
        shortlist = (random.integers(n_items, size=(len(users), 1)) + offsets) % n_items
        causes = self.appeal(users[:, None], shortlist, now[:, None])
        appeal = np.sum(list(causes.values()), axis=0)
        shown = np.argsort(-appeal - random.gumbel(size=appeal.shape), axis=1)[:, :_PAGE]
        slots = []
        for slot, place in enumerate(shown.T):
            chosen = np.arange(len(users)), place
            item, logit = shortlist[chosen], self.eagerness[users] + appeal[chosen] - 0.4 * slot
            clicked = random.logistic(size=len(users)) < logit
            shop = item[clicked] // self.settings.dishes_per_shop
            self.session_shop[users[clicked]] = shop
            self.last_cuisine[users[clicked]] = shop % len(CUISINES)
            self.last_click[users[clicked]] = now[clicked]
            row = {"user_id": users, "item_id": item, "timestamp": now, "clicked": clicked * 1}
            truth = {"logit": logit} | {name: part[chosen] for name, part in causes.items()}
            slots.append(pl.DataFrame(row | truth).with_columns(slot=slot + 1))
        return slots

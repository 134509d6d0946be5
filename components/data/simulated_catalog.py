"""The shops and dishes of the simulated food-delivery service."""

from typing import NamedTuple

import numpy as np
import polars as pl

MEAL_HOURS = (8.0, 12.3, 18.8, 22.3)
"""Breakfast, lunch, dinner and late at night."""


class Cuisine(NamedTuple):
    name: str
    meals: tuple[float, float, float, float]
    """How well it suits each meal."""
    weekend: float
    """How much more it is wanted at weekends."""
    styles: str
    dishes: str


CUISINES = (
    Cuisine("bakery", (1, -0.5, -1, -1), 0.3, "butter,almond,rye,cinnamon,seeded",
            "croissant,bagel,muffin,breakfast roll,danish"),
    Cuisine("coffee", (1, 0, -1, -1), -0.5, "iced,oat milk,vanilla,double,honey",
            "latte,flat white,cappuccino,mocha,chai"),
    Cuisine("salads", (-1, 1, 0, -1), -1, "quinoa,grilled chicken,falafel,tuna,avocado",
            "salad,grain bowl,wrap,soup,lunch box"),
    Cuisine("noodles", (-1, 1, 0.3, 0), -0.5, "spicy beef,miso,sesame,prawn,tofu",
            "ramen,udon,pho,pad thai,dumplings"),
    Cuisine("sushi", (-1, 0.5, 0.7, -1), 0, "salmon,tuna,eel,cucumber,crab",
            "nigiri,maki roll,sashimi,poke bowl,bento"),
    Cuisine("curry", (-1, -0.3, 1, -0.3), 0, "lamb,chickpea,paneer,chicken,aubergine",
            "korma,biryani,masala,vindaloo,thali"),
    Cuisine("pizza", (-1, -0.3, 1, 0.5), 0.7, "pepperoni,mushroom,four cheese,spinach,ham",
            "pizza,calzone,flatbread,lasagne,garlic bread"),
    Cuisine("burgers", (-1, 0, 0.3, 1), 0.3, "smoky,bacon,bean,crispy chicken,chilli",
            "burger,loaded fries,hot dog,wings,sliders"),
    Cuisine("desserts", (-1, -1, 0, 1), 0.5, "chocolate,pistachio,mango,caramel,strawberry",
            "ice cream,cheesecake,waffle,brownie,milkshake"),
    Cuisine("groceries", (0, -0.5, -0.5, -1), 1.5, "organic,family,seasonal,weekly,budget",
            "fruit box,vegetable box,dairy bundle,pantry bag,drinks crate"),
)  # fmt: skip
_STREETS = ("Harbour", "Maple", "Station", "Canal", "Market", "Hill", "Bridge", "Garden", "Mill")


def make_catalog(n_shops: int, dishes_per_shop: int, random: np.random.Generator) -> pl.DataFrame:
    """Shop s serves cuisine `s % len(CUISINES)`, and its dishes are consecutive rows."""
    rows: list[tuple[str, str, str, str, float]] = []
    for shop in range(n_shops):
        branch, kind = divmod(shop, len(CUISINES))
        cuisine = CUISINES[kind]
        number, street = divmod(branch, len(_STREETS))
        name = f"{_STREETS[street]} {cuisine.name.title()} {number + 1 if number else ''}".strip()
        dishes = [f"{s} {d}" for s in cuisine.styles.split(",") for d in cuisine.dishes.split(",")]
        for dish in random.choice(dishes, dishes_per_shop, replace=False):
            price = round(float(random.lognormal(2.2, 0.35)), 2)
            rows.append(
                (f"d{len(rows)}", f"{dish.capitalize()}, {name}", name, cuisine.name, price)
            )
    return pl.DataFrame(rows, ["item_id", "title", "shop", "cuisine", "price"], orient="row")

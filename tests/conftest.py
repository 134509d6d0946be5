import os

# One thread here and in every stage, so that results can be compared bit for bit between them.
os.environ["OMP_NUM_THREADS"] = "1"
for name in [name for name in os.environ if name.startswith(("PREFECT_", "MLFLOW_"))]:
    del os.environ[name]

import pytest
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.content.items import describe_items
from chronorec.components.generator.training.fitting import refresh_generator
from chronorec.components.ranker.settings import RankerSettings
from chronorec.components.ranker.training import refresh_ranker, train_ranker
from chronorec.components.roles import ROLES
from chronorec.components.runtime.garbage_collection import collect_seldom
from hypothesis import settings
from stores import POSTGRES, new_database
from support import SIMULATION, TINY_RANKER, make_dataset, make_generator

import chronorec

collect_seldom()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def postgres():
    """The URL of an empty database."""
    if not POSTGRES:
        pytest.skip("run it as `bin/with-stores bin/test`")
    return new_database()


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """A small simulated click log, split."""
    events, menu = chronorec.simulate(SIMULATION)
    return make_dataset(
        tmp_path_factory.mktemp("log"),
        events,
        menu,
        label_col="clicked",
        context_cols=["slot"],
        text_cols=["title"],
        attribute_cols=["shop", "cuisine", "price"],
    )


@pytest.fixture(scope="session")
def train(dataset):
    return dataset.before(dataset.info.validation_start)


@pytest.fixture(scope="session")
def described(train, tmp_path_factory):
    """From the real text model, which this downloads if need be."""
    return describe_items(train, EmbedSettings(), tmp_path_factory.mktemp("texts"))


@pytest.fixture(scope="session")
def content(described):
    return described[0]


@pytest.fixture(scope="session")
def vectors(content):
    return content.vectors


@pytest.fixture(scope="session")
def generator(dataset, content):
    return make_generator(dataset, content)


@pytest.fixture(scope="session")
def ranker(dataset, vectors):
    return train_ranker(dataset, RankerSettings(**TINY_RANKER), seed=0, text=vectors)[0]


@pytest.fixture(scope="session")
def bundles(dataset, described, generator, ranker, tmp_path_factory):
    """The folders of both models, refreshed and ready to answer."""
    folders = {}
    for kind, model in (
        ("generator", refresh_generator(generator, dataset, seed=0)[0]),
        ("ranker", refresh_ranker(ranker, dataset, seed=0)[0]),
    ):
        folders[kind] = tmp_path_factory.mktemp(kind)
        ROLES[kind].store(model, folders[kind], dataset)
        described[1].save(folders[kind])
    return folders

import pytest

from models.manifest import SHIPPED
from models.training.courses import load_recipe


@pytest.mark.parametrize("path", sorted([*SHIPPED.glob("*/recipe.toml"), *SHIPPED.with_name("recipes").glob("*.toml")]))
def test_each_recipe_is_sound_and_has_the_name_that_it_is_called_by(path):
    assert load_recipe(path).name == (path.parent.name if path.stem == "recipe" else path.stem)

"""The numbers that differ from one chat model to another."""

from dataclasses import dataclass

from ..._public import public


@public()
@dataclass(frozen=True, kw_only=True)
class ChatModel:
    """What a model charges beyond the text of a request.

    >>> CHAT_MODELS["gpt-4"].per_message
    3

    Attributes:
        per_request, per_message, per_name: The tokens that each of those adds.
        nested_descriptions: Whether descriptions inside a tool's nested objects reach the model.
        image_base, image_tile: An image costs the first, and the second for each 512-pixel tile.
        patch_multiplier, max_patches: Or else so much for each 32-pixel patch, up to so many.
    """

    per_request: int = 3
    per_message: int = 3
    per_name: int = 1
    nested_descriptions: bool = True
    image_base: int = 0
    image_tile: int = 0
    patch_multiplier: float = 0.0
    max_patches: int = 1536


#: The longest key that a model's name starts with applies. An entry that you add or change has
#: that model counted by these numbers alone. For the built-in entries, fuller rules apply.
CHAT_MODELS: dict[str, ChatModel] = {
    "gpt-3.5-turbo": ChatModel(nested_descriptions=False),
    "gpt-4": ChatModel(image_base=85, image_tile=170),
    "chatgpt-4o": ChatModel(image_base=85, image_tile=170),
    "gpt-4o-mini": ChatModel(image_base=2833, image_tile=5667),
    "gpt-4.1-mini": ChatModel(patch_multiplier=1.62),
    "gpt-4.1-nano": ChatModel(patch_multiplier=2.46),
    "gpt-5": ChatModel(per_request=2, image_base=70, image_tile=140),
    "gpt-5-mini": ChatModel(patch_multiplier=1.62),
    "gpt-5-nano": ChatModel(patch_multiplier=2.46),
    "gpt-5.1": ChatModel(image_base=70, image_tile=140),
    # Sources disagree on the cap from gpt-5.2 on, so this is the largest that they give.
    "gpt-5.": ChatModel(patch_multiplier=1.2, max_patches=10_000),
    "o1": ChatModel(image_base=75, image_tile=150),
    "o3": ChatModel(per_request=2, image_base=75, image_tile=150),
    "o4-mini": ChatModel(patch_multiplier=1.72),
    # About one token per 750 pixels.
    "claude": ChatModel(patch_multiplier=1.4, max_patches=3500),
}


_SHIPPED = dict(CHAT_MODELS)


def _longest_key(table: dict[str, ChatModel], model: str | None) -> str | None:
    return max(
        (key for key in table if model and model.startswith(key.lower())), key=len, default=None
    )


def shipped(model: str) -> ChatModel:
    """An unknown model gets the usual numbers for text, and none for images."""
    return _SHIPPED.get(_longest_key(_SHIPPED, model) or "", ChatModel())


def from_user(*spellings: str | None) -> ChatModel | None:
    """The entry for a model, if a user added or changed it."""
    for spelling in spellings if CHAT_MODELS != _SHIPPED else ():
        key = _longest_key(CHAT_MODELS, spelling)
        if key is not None and CHAT_MODELS[key] != _SHIPPED.get(key):
            return CHAT_MODELS[key]
    return None

import numpy as np

from rowkin.clusterings.shortening import shortened


def test_what_the_texts_share_goes_and_what_differs_stays():
    parts = [(topic, product) for topic in ("price", "speed of delivery") for product in ("lamps", "chairs")]
    texts = [
        f"How satisfied are you, all in all, with the {topic} of our {product} in the past year?"
        for topic, product in parts
    ]
    assert list(shortened([*texts, "age"], 40).values()) == [f"…{topic} of our {product}…" for topic, product in parts]


def test_a_text_like_no_other_keeps_its_start_and_its_end():
    text = "How likely is it that you would recommend us to a friend or colleague?"
    assert shortened([text], 40) == {text: "How likely is…to a friend or colleague?"}


def test_different_texts_stay_different():
    random = np.random.default_rng(0)
    for separator in (" ", "_", "", "—"):
        words = ["ab", "cd", "長い質問", "x" * 30, "?"]
        texts = {separator.join(random.choice(words, random.integers(1, 30))) for _ in range(300)}
        short = shortened(texts, 40)
        assert len({short.get(text, text) for text in texts}) == len(texts)
        assert all(len(form) <= 43 or form == text for text, form in short.items())

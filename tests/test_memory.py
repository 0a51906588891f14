from hypothesis import given
from hypothesis import strategies as st

from sklearn_astrochem import _memory


@given(st.lists(st.lists(st.integers(0, 9), max_size=12), max_size=5))
def test_every_key_gets_its_result_however_little_is_remembered(monkeypatch, requests):
    monkeypatch.setattr(_memory, "REMEMBERED", 4)
    memory, asked = _memory.Memory(), []

    def squares(keys):
        asked.extend(keys)
        return [key**2 for key in keys]

    for keys in requests:
        asked.clear()
        assert memory.recall(keys, squares) == [key**2 for key in keys]
        assert len(asked) == len(set(asked))
        if latest := asked[-4:]:
            asked.clear()
            memory.recall(latest, squares)
            assert not asked

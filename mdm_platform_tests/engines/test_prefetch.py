import pytest

from mdm_platform.prefetch import mapped_ahead, prefetched


def test_an_error_comes_after_the_items_before_it():
    def items():
        yield from (0, None, [])
        raise KeyError("fourth")

    seen = []
    with pytest.raises(KeyError, match="fourth"):
        seen.extend(prefetched(items()))
    assert seen == [0, None, []]


def test_a_reader_that_stops_leaves_the_rest_unread():
    items = iter(range(100))
    ahead = prefetched(items)
    assert next(ahead) == 0
    ahead.close()
    assert next(items) == 2


def test_mapping_keeps_the_order_and_takes_only_a_few_items_ahead():
    items = iter(range(100))
    mapped = mapped_ahead(str, items, threads=3)
    assert (next(mapped), next(items)) == ("0", 4)
    assert list(mapped) == [str(n) for n in range(1, 100) if n != 4]

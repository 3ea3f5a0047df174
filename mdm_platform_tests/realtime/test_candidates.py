import numpy as np

from mdm_platform.realtime.candidates import choose


def block(*positions):
    return np.array(sorted(positions), np.int32)


def test_a_record_in_a_small_block_is_chosen_whatever_the_other_blocks_hold():
    rng, entities = np.random.default_rng(1), np.arange(200_000, dtype=np.int32)
    for _ in range(20):
        wanted = int(rng.integers(200_000))
        crowds = [block(*rng.choice(200_000, rng.integers(60, 9_000), replace=False)) for _ in range(5)]

        chosen = choose([*crowds, block(wanted)], list, entities, 50)

        assert (chosen[0], len(set(chosen))) == (wanted, 50)


def test_where_every_block_is_huge_the_record_that_is_in_all_of_them_is_chosen():
    entities = np.arange(100_000, dtype=np.int32)
    name, city = block(*range(0, 100_000, 7)), block(*range(1, 100_000, 7), 70_007)

    assert choose([name], lambda: [name, city], entities, 50)[0] == 70_007


def test_one_large_entity_does_not_crowd_out_another():
    entities = np.array([0] * 500 + [500], np.int32)

    assert 500 in choose([block(*range(501))], list, entities, 50)

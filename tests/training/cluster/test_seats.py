from collections import Counter

from quickwood.training.cluster.seats import Seat, Staffing

CARDS = {"CPU": 16.0, "GPU": 2.0, "memory": 64e9}
CORES = {"CPU": 7.0, "memory": 64e9}


def test_there_is_a_worker_for_each_card_and_each_core_of_a_node_without_one():
    assert Staffing().room([CORES, CARDS]) == [Seat(4, True)] * 2 + [Seat(1, False)] * 7
    assert Staffing().room([CARDS | {"CPU": 3.0}]) == [Seat(1, True)] * 2
    assert Staffing(cards=False).room([CARDS]) == [Seat(1, False)] * 16


def test_a_group_of_cores_is_on_one_node():
    assert Staffing(cores=4).room([CORES, CORES]) == [Seat(4, False)] * 2


def test_memory_limits_the_workers():
    assert len(Staffing().room([CORES | {"memory": 2.0**30}])) == 2


def test_a_number_of_workers_takes_the_cards_first_and_may_exceed_the_room():
    room = Staffing().room([CORES, CARDS])
    assert Staffing(workers=3).wanted(room) == Counter({Seat(4, True): 2, Seat(1, False): 1})
    assert Staffing(workers=12).wanted(room) == Counter({Seat(4, True): 2, Seat(1, False): 10})
    assert Staffing(workers=3).wanted([]) == Counter()

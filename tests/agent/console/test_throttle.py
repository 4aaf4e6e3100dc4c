from agent.console.throttle import FIRST_WAIT, FREE_PER_CLIENT, FREE_PER_NAME, FREE_PER_PAIR, LONGEST_WAIT, Throttle


def test_the_wait_doubles_up_to_a_quarter_of_an_hour():
    throttle, now, waits = Throttle(), 0, []
    for _ in range(FREE_PER_PAIR + 14):
        if wait := throttle.attempt("here", "ann", now):
            waits.append(wait)
            now += wait
    assert waits == [FIRST_WAIT * factor for factor in (1, 2, 4, 8, 16)] + [LONGEST_WAIT] * 2


def test_one_client_cannot_try_many_names():
    throttle = Throttle()
    assert sum(not throttle.attempt("here", f"name{number}", 0) for number in range(100)) == FREE_PER_CLIENT
    assert not throttle.attempt("there", "name1", 0)


def test_many_clients_cannot_try_one_name_nor_lock_its_owner_out_of_her_own_desk():
    throttle = Throttle()
    throttle.attempt("desk", "ann", 0)
    throttle.succeeded("desk", "ann")
    assert sum(not throttle.attempt(f"client{number}", "ann", 0) for number in range(100)) == FREE_PER_NAME
    assert not throttle.attempt("desk", "ann", 0)


def test_signing_in_to_one_account_buys_no_guesses_at_another():
    throttle, guesses = Throttle(), 0
    for number in range(100):
        guesses += not throttle.attempt("here", f"name{number}", 0)
        if not throttle.attempt("here", "own", 0):
            throttle.succeeded("here", "own")
    assert guesses == FREE_PER_CLIENT

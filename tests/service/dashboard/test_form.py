"""The form "Would it fit?" in the browser."""

import pytest
from service.dashboard.scenes import GPU, submit, wasted_gpus
from support import queue

pytestmark = pytest.mark.browser

FORM = "#show=dry-run"


@pytest.fixture
def answer(page):
    return page.locator("#dry-run-answer")


@pytest.fixture
def attempt(page, answer, expect):
    def attempt(expected, fields):
        for label, value in fields.items():
            page.locator("#dry-run").get_by_label(label, exact=True).fill(value)
        page.get_by_role("button", name="Try it").click()
        expect(answer).to_contain_text(expected)

    return attempt


def test_groups_selector_and_tags_decide_the_answer(start, visit, attempt):
    limited = queue("a", submitacl="*", limits=[{"limit": "dev", "groups": ["dev"], "maxresources": {"vcore": 1}}])
    rules = [{"name": "provided"}, {"name": "tag", "value": "namespace"}]
    service = start(limited, queue("closed", submitacl=" ml"), root={"submitacl": ""}, placementrules=rules)
    service.add_nodes(["n1", "n2"], [{"vcore": 8}, {"vcore": 1}], labels=[{"pool": "big"}, {"pool": "small"}])
    visit(service, FORM)
    attempt("would start now in root.a", {"Queue": "root.a ", "User": "sue", "vcore each": "2"})
    attempt("the limit of group dev", {"Groups": "ops, dev"})
    attempt("would be rejected", {"Queue": "root.closed"})
    attempt("would start now in root.closed", {"Groups": "ml"})
    attempt("1 ruled out by its constraints", {"Node selector": "pool = small"})
    attempt("would start now", {"Node selector": "pool=small, pool=big"})
    attempt("would start now in root.a", {"Queue": "", "Tags": "namespace=a"})


def test_shares_and_topology(start, page, visit, attempt):
    visit(wasted_gpus(start), FORM)
    attempt("would start now", {"Queue": "root.a", "User": "sue", "Tasks": "3", f"{GPU} each": "0.7"})
    page.get_by_label("All within one").select_option("rack")
    attempt("no rack has room for 3", {})
    attempt(f"Ask for whole {GPU}", {f"{GPU} each": "1.5"})


def test_an_edit_takes_away_the_answer_even_if_that_is_still_on_its_way(service, page, visit, answer, attempt, expect):
    held, tasks = [], page.get_by_label("Tasks", exact=True)

    def hold_that_for_two(route):
        held.append(route) if route.request.post_data_json["tasks"][0]["count"] == 2 else route.continue_()

    page.route("**/dry-run", hold_that_for_two)  # before the page loads, so that no request races its setting up
    visit(service, f"{FORM}&queue=root.web")
    attempt("would start now", {"User": "sue"})
    tasks.fill("2")
    expect(answer).to_be_empty()

    with page.expect_request("**/dry-run"):
        tasks.press("Enter")
    attempt("not now", {"Tasks": "99"})
    with page.expect_request_finished(lambda request: request.url.endswith("dry-run")):
        held[0].continue_()
    page.evaluate("fetch('yk/v1/overview').then(() => null)")  # by which time the page has dealt with the late one
    expect(answer).to_contain_text("not now")


def test_mistakes_are_put_in_plain_words(service, page, visit, answer, attempt, expect):
    visit(service, f"{FORM}&queue=root.web")
    attempt("Give the name of a user.", {"User": " "})
    attempt("Write “gpu” as a name and a value, such as pool=gpu.", {"User": "sue", "Node selector": "gpu"})
    expect(page.get_by_label("Node selector")).to_be_focused()
    attempt("The tasks ask for no resources.", {"Node selector": "", "vcore each": "0"})
    attempt("not tried", {"vcore each": "1", "Node selector": f"{'k' * 2000}=v"})
    expect(answer).not_to_contain_text("ask 0:")


def test_a_preemption_delay_is_not_called_an_estimate(start, page, visit, answer, attempt, expect):
    service = start(queue("a"), queue("b", guaranteed=10))
    service.add_node("n1", {"vcore": 10})
    submit(service, "etl", 10, {"vcore": 1}, node="n1")
    visit(service, f"{FORM}&queue=root.b")
    page.get_by_label("May preempt").check()
    attempt("within 30 s. If none has come free when its queue's preemption delay", {"User": "bob", "Tasks": "10"})
    expect(answer).not_to_contain_text("estimates")
    victims = answer.locator("[data-id=Preemption] li:visible")
    expect(victims).to_have_count(8)
    answer.get_by_text("and 2 more").click()
    expect(victims).to_have_count(10)

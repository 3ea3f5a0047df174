import json

from benchmarks.accuracy import measure
from mdm_platform_tests.support.namesakes import COUNT, Namesakes, tier


def test_the_benchmark_answers_questions_from_the_truth_and_scores_the_result(tmp_path):
    Namesakes.create(tmp_path)
    about = {"kind": "person", "sources": ["crm", "shop"], "columns": {"name": "person_name", "tier": "category"}}
    (tmp_path / "about.json").write_text(json.dumps(about))
    truth = [f"{source},{n},{n}-{tier(source, n)}" for source in about["sources"] for n in range(COUNT)]
    (tmp_path / "truth.csv").write_text("\n".join(["source,id,entity", *truth]))
    assert measure(tmp_path, labels=40).f1 > 0.95


def test_the_benchmark_shows_what_a_rule_is_worth_on_judged_pairs(tmp_path):
    about = {"kind": "person", "sources": ["crm"], "region": "US", "score": "pairs"}
    (tmp_path / "about.json").write_text(json.dumps(about | {"columns": {"name": "person_name", "tel": "phone"}}))
    rows = ["id,name,tel", "1,Margaret Oakes,503-244-1190", "2,Peggy Oakes,503-244-1190", "3,Ivo Brandt,206-624-7700"]
    (tmp_path / "crm.csv").write_text("\n".join(rows))
    (tmp_path / "pairs.csv").write_text("left_source,left_id,right_source,right_id,same\ncrm,1,crm,2,1\ncrm,1,crm,3,0")
    assert (measure(tmp_path).f1, measure(tmp_path, without=["given/nickname"]).f1) == (1, 0)

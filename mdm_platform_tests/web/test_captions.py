from mdm_platform.config.entities import EntityType
from mdm_platform.web.captions import caption
from mdm_platform_tests.support.contacts import contacts


def test_a_description_leaves_out_flags():
    settings = contacts(crm={"path": "crm.csv"})
    settings["fields"] |= {"no_email": "opt_out", "city": "city"}
    settings["sources"]["crm"]["columns"] |= {"no_email": "no_email", "city": "city"}
    row = {"name": "Ann Lee", "email": None, "no_email": "true", "city": "Oslo"}
    assert caption(EntityType.model_validate(settings), row).description == "Oslo"

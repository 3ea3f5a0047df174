"""Each case is a kind of fault. A record's ID is `case.entity.number`; all are invented and model-labelled."""

import pytest

from mdm_platform_tests.support.matching import entity_type, parse, resolve

PERSON = {
    "name": "person_name", "mail": "email", "tel": "phone", "home": "address", "town": "city", "post": "postcode",
    "born": "date",
}  # fmt: skip
PEOPLE = """
    twins.a.1|Nora Kettering|nora.k@gmail.com|(503) 244-1190|14 Fir Court|Salem|97301|2003-02-11
    twins.b.1|Edith Kettering|edie03@gmail.com|(503) 244-1190|14 Fir Court|Salem|97301|2003-02-11
    twins_one_mailbox.a.1|Ansel Brightman|brightmans@aol.com|617-536-8812|3 Pond Rd|Newton|02458|2012-05-09
    twins_one_mailbox.b.1|Tobias Brightman|brightmans@aol.com|617-536-8812|3 Pond Rd|Newton|02458|2012-05-09
    twins_alike.a.1|Daniel Ostrowski||773-281-4410|90 Elm Ave|Chicago|60614|1999-08-03
    twins_alike.b.1|Daniela Ostrowski||773-281-4410|90 Elm Ave|Chicago|60614|1999-08-03
    numeral.a.1|Hollis Vandermeer II||214-528-3301|6 Oak Lawn Ave|Dallas|75219|
    numeral.b.1|Hollis Vandermeer III||214-528-3301|6 Oak Lawn Ave|Dallas|75219|
    father.a.1|Gordon Applewhite||901-725-6614|77 Poplar Ave|Memphis|38104|1950-04-02
    father.b.1|Gordon Applewhite||901-725-6614|77 Poplar Ave|Memphis|38104|1981-10-19
    spouses.a.1|Mr. J. Thackeray||919-828-7745|8 Glen Rd|Raleigh|27608|
    spouses.b.1|Mrs. J. Thackeray||919-828-7745|8 Glen Rd|Raleigh|27608|
    bridge.a.1|Alexander Roswell|alexander.r@gmail.com|303-722-9981|41 Vine St|Denver|80206|1971-01-30
    bridge.b.1|Alexandra Roswell|sandra.ros@gmail.com|303-722-9981|41 Vine St|Denver|80206|1974-06-12
    bridge.c.1|Alex Roswell||303-722-9981|41 Vine St|Denver|80206|
    name_alone.a.1|Maria Lopez
    name_alone.b.1|Maria Lopez
    one_city.a.1|David Miller|dmiller@yahoo.com|||Denver
    one_city.b.1|David Miller|dave.m77@gmail.com|||Denver
    middle.a.1|George H Wimbley|||3 Park Pl||10007
    middle.b.1|George W Wimbley|||3 Park Pl||10007
    stand_in.a.1|John Doe||||Tampa
    stand_in.b.1|John Doe||||Tampa
    test_user.a.1|Test User|test@test.com|||Boise
    test_user.b.1|Test User|test@test.com|||Boise
    extension.a.1|Irene Castellanos||(212) 736-5000 x114||New York
    extension.b.1|Ivan Castellanos||(212) 736-5000 x229||New York
    colleagues.a.1|Yusuf Demir|sales@larkspur.com|206-624-7700|500 Pike St|Seattle|98101
    colleagues.b.1|Greta Holm|sales@larkspur.com|206-624-7700|500 Pike St|Seattle|98101
    particles.a.1|Ludo van der Linden||608-255-3127||Madison
    particles.a.2|Vanderlinden, Ludo||608.255.3127
    alias.a.1|Priya Nandakumar|priya.nanda+shop@gmail.com
    alias.a.2|P. Nandakumar|priyananda@gmail.com
    second_email.a.1|Corin Abernathy|corin@fernway.org; cabernathy@yahoo.com
    second_email.a.2|Corin Abernethy|cabernathy@yahoo.com
    lost_zero.a.1|Winifred Tolland|||12 Beacon St||02108
    lost_zero.a.2|Winnie Tolland|||12 Beacon Street||2108
    local_phone.a.1|Emeka Obiora||(404) 876-2210
    local_phone.a.2|Emeka Obiora||876-2210
    day_month.a.1|Saskia Lindgren|||5 Harbor Way||94965|1985-03-07
    day_month.a.2|Saskia Lindgren|||5 Harbor Way||94965|1985-07-03
    other_script.a.1|Сергей Волков||+7 495 739 7000
    other_script.a.2|Sergey Volkov||+74957397000
    sparse.a.1|Marguerite Ashdown|m.ashdown@proton.me
    sparse.a.2|Marguerite Ashdown|m.ashdown@proton.me|512-472-6630
    sparse.a.3|Marguerite Ashdown||512-472-6630
"""

COMPANY = {"name": "organization_name", "site": "website", "tel": "phone", "office": "address", "town": "city"}
COMPANIES = """
    numeral.a.1|Harrowgate Capital Fund II LP|harrowgate.com|212-355-8100|9 Park Ave|New York
    numeral.b.1|Harrowgate Capital Fund III LP|harrowgate.com|212-355-8100|9 Park Ave|New York
    numeral.b.2|Harrowgate Capital Fund 3|harrowgate.com||9 Park Avenue|New York
    letter.a.1|Tidewater Holdings Series A LLC|||4 Dock St|Norfolk
    letter.b.1|Tidewater Holdings Series B LLC|||4 Dock St|Norfolk
    one_word.a.1|Eastern Valley Produce Company||||Fresno
    one_word.b.1|Western Valley Produce Company||||Fresno
    agent.a.1|Bluefin Robotics Inc||302-658-7581|1209 Orange St|Wilmington
    agent.b.1|Marigold Bakeries Inc||302-658-7581|1209 Orange St|Wilmington
    host.a.1|Lantern Books|https://www.instagram.com/lanternbooks|||Reno
    host.b.1|Copper Kettle Cafe|https://www.instagram.com/copperkettle|||Reno
    acronym.a.1|International Paving Systems|ipsroads.com
    acronym.a.2|I.P.S.|www.ipsroads.com
    namesake.a.1|Summit Roofing|summitroofing.com|801-363-2200|40 Ridge Rd|Ogden
    namesake.b.1|Summit Roofing LLC|summitroofs.net|828-253-9100|7 Hill St|Asheville
    offshoot.a.1|Halvorsen Energy|halvorsen.com|713-220-1000|1 Main St|Houston
    offshoot.b.1|Halvorsen Energy Foundation|halvorsenfoundation.org|713-220-4000|88 Travis St|Houston
    spacing.a.1|Sun Ridge Dairy GmbH||||Kassel
    spacing.a.2|SunRidge Dairy||||Kassel
    shortened.a.1|Okanagan Timberworks Manufacturing||509-826-4410
    shortened.a.2|Okanagan Timberworks Mfg||(509) 826-4410
"""

PLACE = {"name": "organization_name", "tel": "phone", "street": "address", "lat": "latitude", "lon": "longitude"}
PLACES = """
    branch.a.1|Kestrel Coffee|800-253-7700|12 Front St|47.6062|-122.3321
    branch.b.1|Kestrel Coffee|800-253-7700|870 Lake Ave|47.6740|-122.1215
    one_street.a.1|Juniper Pharmacy||15 Broadway
    one_street.b.1|Juniper Pharmacy||2280 Broadway
    mall.a.1|Pinwheel Toys|425-454-1180|1 Bellevue Sq|47.6153|-122.2037
    mall.b.1|Saffron Grill|425-454-9921|1 Bellevue Sq|47.6153|-122.2037
    nearby.a.1|Museum of Glass Arts|||47.2457|-122.4340
    nearby.a.2|Glass Arts Museum|||47.2459|-122.4338
"""

ADDRESS = {"street": "address", "zip": "postcode"}
ADDRESSES = """
    house.a.1|1204 North Alder Street|97219
    house.a.2|1204 N. Alder St|97219-1140
    house.b.1|1206 N Alder St|97219
    house.c.1|1204 S Alder St|97219
    unit.a.1|7 Quay Road Apt 2|02116
    unit.b.1|7 Quay Road Apt 3|02116
    numbered.a.1|30 W 71st St|10023
    numbered.b.1|30 W 72nd St|10023
"""

PRODUCT = {"title": "title", "price": "number"}
PRODUCTS = """
    size.a.1|Norvik Aria 7 Phone 128GB|599
    size.b.1|Norvik Aria 7 Phone 256GB|649
    colour.a.1|Trailhead Merino Crew Sweater Red|80
    colour.b.1|Trailhead Merino Crew Sweater Blue|80
    edition.a.1|Lumen Slate 12 Tablet|399
    edition.b.1|Lumen Slate 12 Pro Tablet|449
    model.a.1|Brava Espresso Machine EM-4410|219
    model.a.2|Espresso Machine Brava EM4410|215
    model.b.1|Brava Espresso Machine EM-4420|229
"""


CASES = {
    "person": ("person", PERSON, PEOPLE),
    "organization": ("organization", COMPANY, COMPANIES),
    "location": ("location", PLACE, PLACES),
    "address": ("location", ADDRESS, ADDRESSES),
    "product": ("product", PRODUCT, PRODUCTS),
}


def wrong_entities(engine, folder, kind, fields, text):
    """An ID that starts with `t:` is of a second source."""
    rows = parse(text)
    expected = {}
    for row in rows:
        expected.setdefault(row[0].removeprefix("t:").rsplit(".", 1)[0], set()).add(row[0])
    found = resolve(engine, folder, entity_type(kind, fields, {"s": {}, "t": {}}), rows)
    return sorted(map(sorted, found - set(map(frozenset, expected.values()))))


@pytest.mark.parametrize("cases", CASES)
def test_default_settings_get_every_case_right(engine, tmp_path, cases):
    assert wrong_entities(engine, tmp_path, *CASES[cases]) == []

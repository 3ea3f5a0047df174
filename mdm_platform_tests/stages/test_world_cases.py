"""Names, addresses and numbers as the world writes them. An ID is `case.entity.number`; all are invented."""

import pytest

from mdm_platform_tests.stages.test_matching_cases import PERSON, wrong_entities

PEOPLE = """
    family_first.a.1|Trần Văn Hùng||+84 28 3822 4170|52 Lê Lợi|Sài Gòn
    family_first.b.1|Trần Văn Dũng||+84 28 3822 4170|52 Lê Lợi|Sài Gòn
    family_first_twins.a.1|Võ Thanh Trúc||+84 234 382 9015|9 Hùng Vương|Huế||2011-10-02
    family_first_twins.b.1|Võ Thanh Mai||+84 234 382 9015|9 Hùng Vương|Huế||2011-10-02
    two_words.a.1|Yamamoto Haruki||+81 6 6231 7724|3-4-12 Kitahama|Osaka
    two_words.b.1|Yamamoto Sakura||+81 6 6231 7724|3-4-12 Kitahama|Osaka
    order.a.1|Huỳnh Bảo Châu|||77 Bolsa Ave|Westminster|92683|1979-02-08
    order.a.2|Chau Bao Huynh|||77 Bolsa Avenue|Westminster|92683|1979-02-08
    generation_name.a.1|Kim Min Jun||+82 51 246 8830|12 Gwangbok-ro|Busan
    generation_name.b.1|Kim Min Seo||+82 51 246 8830|12 Gwangbok-ro|Busan
    characters.a.1|刘建国||+86 10 6512 3390|王府井大街201号|北京
    characters.b.1|刘建华||+86 10 6512 3390|王府井大街201号|北京
    homophones.a.1|李静|lj2290@126.com|||成都||1991-07-09
    homophones.b.1|黎婧|jingjing_cd@qq.com|||成都||1991-07-09
    hangul.a.1|박지민||+82 10 5528 7104||||1993-09-21
    hangul.a.2|Jimin Park||+82 10-5528-7104||||1993-09-21
    hangul_vowels.a.1|최영수||+82 10 3917 6642||||1971-04-17
    hangul_vowels.a.2|Youngsoo Choi||+82 10-3917-6642||||1971-04-17
    kanji.a.1|中村 翔太|shota.n88@gmail.com
    kanji.a.2|Shota Nakamura|shota.n88@gmail.com
    spacing.a.1|Lim Mei Hua|||8 Tiong Bahru Rd|Singapore|168732|1968-11-30
    spacing.a.2|Meihua Lim|||8 Tiong Bahru Rd|Singapore|168732|1968-11-30
    compound.a.1|Juan Carlos Arriaga Pons||+34 932 17 64 08|Carrer de Balmes 88|Barcelona|08008
    compound.b.1|Juan Manuel Arriaga Pons||+34 932 17 64 08|Carrer de Balmes 88|Barcelona|08008
    compound_twins.a.1|João Pedro Valadares||+55 41 3233 9076|Rua XV de Novembro 640|Curitiba||2015-03-19
    compound_twins.b.1|João Miguel Valadares||+55 41 3233 9076|Rua XV de Novembro 640|Curitiba||2015-03-19
    hyphenated.a.1|Jean-Luc Perrotin||+33 4 78 28 51 90|6 rue Mercière|Lyon|69002
    hyphenated.b.1|Jean-Marc Perrotin||+33 4 78 28 51 90|6 rue Mercière|Lyon|69002
    one_surname.a.1|Inés Montalbán Ferrer|||Calle Sierpes 40|Sevilla|41004|1982-05-14
    one_surname.a.2|Ines Montalban|||C/ Sierpes, 40|Sevilla|41004|1982-05-14
    second_surname.a.1|Ernesto Villaseñor Lara||+52 81 8342 5516|Calle Hidalgo 310|Monterrey|64000
    second_surname.b.1|Ernesto Villaseñor Quintero||+52 81 8342 5516|Calle Hidalgo 310|Monterrey|64000
    son.a.1|Anselmo Peixoto Lacerda||+55 71 3321 4098|Rua Chile 22|Salvador
    son.b.1|Anselmo Peixoto Lacerda Neto||+55 71 3321 4098|Rua Chile 22|Salvador
    wife.a.1|Szendrei Gábor||+36 62 425 118|Kárász utca 9|Szeged|6720
    wife.b.1|Szendrei Gáborné||+36 62 425 118|Kárász utca 9|Szeged|6720
    brothers.a.1|Mohammed Tariq Siddiqui||+44 121 772 4406|63 Ladypool Road|Birmingham|B12 8LG
    brothers.b.1|Mohammed Faisal Siddiqui||+44 121 772 4406|63 Ladypool Road|Birmingham|B12 8LG
    transliterated.a.1|Abdulaziz Al-Khoury|||910 Main St|Paterson|07503|1977-08-25
    transliterated.a.2|Abdel Aziz El Khouri|||910 Main Street|Paterson|07503|1977-08-25
    relation.a.1|Arjun S/O Mahesh Kulkarni||+91 20 2553 7190|31 FC Road|Pune|411004
    relation.b.1|Mahesh Kulkarni||+91 20 2553 7190|31 FC Road|Pune|411004
    newborns.a.1|Twin A Hollingbery||(608) 256-3317|5 Langdon St|Madison|53703|2025-01-06
    newborns.b.1|Twin B Hollingbery||(608) 256-3317|5 Langdon St|Madison|53703|2025-01-06
    newborn_sexes.a.1|Infant Male Prescod||(410) 727-9054|19 Light St|Baltimore|21202|2025-04-12
    newborn_sexes.b.1|Infant Female Prescod||(410) 727-9054|19 Light St|Baltimore|21202|2025-04-12
    newborn_strangers.a.1|Baby Girl Johnson||(313) 961-2248|70 Cass Ave|Detroit|48226|2025-06-30
    newborn_strangers.b.1|Baby Girl Johnson||(313) 843-7705|5120 Vernor Hwy|Detroit|48209|2025-06-30
    couple.a.1|Neville Stroud|nstroud@gmail.com|(802) 863-4410|12 Pearl St|Burlington|05401
    couple.b.1|Neville & Joyce Stroud||(802) 863-4410|12 Pearl St|Burlington|05401
    patronymic.a.1|Белова Ольга Сергеевна||+7 343 371 2059|ул. Ленина 24|Екатеринбург|620014
    patronymic.b.1|Белова Ирина Сергеевна||+7 343 371 2059|ул. Ленина 24|Екатеринбург|620014
    former.a.1|Odile Marchetti née Fabre|||14 rue Paradis|Marseille|13001|1959-12-03
    former.a.2|Odile Fabre|||14 rue Paradis|Marseille|13001|1959-12-03
    day_zero.a.1|Susan Clark|sclark19@yahoo.com|(206) 441-7320||||1970-01-01
    day_zero.b.1|Susan Clark|susan.clark@ferncliff.org|(704) 376-1185||||1970-01-01
    role.a.1|Percival Oddie, Auditor|||3 Bay Rd|Hingham|02043|1951-06-18
    role.a.2|Percival Oddie|||3 Bay Road|Hingham|02043|1951-06-18
    ninth_digit.a.1|Caio Bittencourt||+55 31 99142 7718
    ninth_digit.a.2|Caio Bittencourt||+55 31 9142-7718
    one_syllable.a.1|Nguyễn Văn Thắng||+84 24 3512 8141|3 Tây Hồ|Hà Nội
    one_syllable.b.1|Nguyễn Văn Thành||+84 24 3512 8141|3 Tây Hồ|Hà Nội
    married.a.1|Laura Ann Pickering|laura.p81@gmail.com|(901) 229-3761|172 Beale St|Memphis|38103|1981-06-23
    married.a.2|Laura Ann Westbrook|laura.p81@gmail.com|(901) 229-3761|172 Beale St|Memphis|38103|1981-06-23
    double_surname.a.1|Iñaki Böhme-Sosa|ibs@talleres.de
    double_surname.a.2|Inaki Boehme Sosa|ibs@talleres.de
    login.a.1|tquill77|thea.quill@proton.me
    login.a.2|Thea Quill|thea.quill@proton.me
    one_office.a.1|Priya Ramsden|priya.ramsden@tollgate.com|(617) 338-9000
    one_office.b.1|Priya Okonjo|priya.okonjo@tollgate.com|(617) 338-9000
"""

COMPANY = {
    "name": "organization_name", "site": "website", "tel": "phone", "office": "address", "town": "city",
    "tax": "identifier",
}  # fmt: skip
COMPANIES = """
    tax_numbers.a.1|Vautrin Participations SAS|vautrin.fr|+33 3 88 32 41 70|4 quai Kléber|Strasbourg|FR40303265045
    tax_numbers.b.1|Vautrin Participations SAS|vautrin.fr|+33 3 88 32 41 70|4 quai Kléber|Strasbourg|FR23334175221
    tax_slip.a.1|Okkerse Transport BV||+31 10 413 2276|Wijnhaven 8|Rotterdam|NL004495445B01
    tax_slip.a.2|Okkerse Transport B.V.||+31 10 413 2276|Wijnhaven 8|Rotterdam|NL004495454B01
    sisters.a.1|Brackwell Haulage Ltd|brackwell.co.uk|+44 151 236 9041|7 Water St|Liverpool
    sisters.b.1|Brackwell Properties Ltd|brackwell.co.uk|+44 151 236 9041|7 Water St|Liverpool
    own_numbers.a.1|Thornquist Mills Inc|||40 Canal St|Lowell|04-3318265
    own_numbers.b.1|Thornquist Mills Holdings Inc|||40 Canal St|Lowell|27-9054113
    country.a.1|Marlstone Valves (Canada) Ltd|marlstone.com|+1 416 362 7710|20 Bay St|Toronto
    country.b.1|Marlstone Valves (India) Pvt Ltd|marlstone.com|+91 22 2282 5190|5 Marine Drive|Mumbai
    ordinal.a.1|Primera Inversiones Altamar SL|||Paseo de Gracia 21|Barcelona
    ordinal.b.1|Segunda Inversiones Altamar SL|||Paseo de Gracia 21|Barcelona
    prefix.a.1|Officine Bellandi S.r.l.||||Prato|IT00743110157
    prefix.a.2|Bellandi Officine Meccaniche|||||00743110157
    renamed.a.1|Sandvold Trelast AS|||Kongens gate 6|Trondheim|NO995525828MVA
    renamed.a.2|Nordic Timber Supply|||Kongens gate 6|Trondheim|995 525 828 MVA
    generic.a.1|Talleres El Cóndor||||León|XEXX010101000
    generic.b.1|Abarrotes El Sauce||||León|XEXX010101000
    long_form.a.1|Kovotex společnost s ručením omezeným||||Brno
    long_form.a.2|KOVOTEX s.r.o.||||Brno
    long_prefix.a.1|Công ty Cổ phần Xây dựng và Đầu tư Minh Phát||||Cần Thơ
    long_prefix.b.1|Công ty Cổ phần Xây dựng và Đầu tư Minh Khang||||Cần Thơ
    characters.a.1|上海瑞丰物流有限公司||+86 21 5836 2217|浦东大道720号|上海
    characters.b.1|上海瑞丰食品有限公司||+86 21 5836 2217|浦东大道720号|上海
    abbreviated.a.1|Pennfold Industrial Equipment Distributors Limited||||Dundee
    abbreviated.a.2|PENNFOLD IND EQUIP DISTRS LTD||||Dundee
    one_letter.a.1|Maple Ridge Baking||(503) 226-1184|9 Oak St|Salem
    one_letter.b.1|Maple Ridge Banking||(503) 378-5526|410 State St|Salem
    departments.a.1|Tolland County Health Department|tollandcounty.gov/health|(860) 875-3100|1 Court St|Rockville
    departments.b.1|Tolland County Highway Department|tollandcounty.gov/roads|(860) 875-4420|88 Depot Rd|Rockville
    remark.a.1|Bexley Marine (old)||(410) 781-4480|58 Dock St|Annapolis
    remark.a.2|Bexley Marine - DO NOT USE||(410) 781-4480|58 Dock St|Annapolis
    trading_as.a.1|KPD Ventures Ltd t/a The Brass Lantern|||16 Mill Lane|Ludlow
    trading_as.a.2|Brass Lantern|||16 Mill Ln|Ludlow
"""

PLACE = {"name": "organization_name", "street": "address", "town": "city", "post": "postcode", "tel": "phone"}
PLACES = """
    hotline.a.1|Pronto Pizza|18 Elm St|Dayton|45402|(800) 331-9046
    hotline.b.1|Pronto Pizza|902 Wayne Ave|Dayton|45402|(800) 331-9046
    halves.a.1|Lucky Nails|450 North Main Street|Provo|84601
    halves.b.1|Lucky Nails|450 South Main Street|Provo|84601
    street_type.a.1|Village Cleaners|75 Park Avenue|Albany|12202|(518) 434-2210
    street_type.b.1|Village Cleaners|75 Park Place|Albany|12207|(518) 465-9083
    store.a.1|FuelStop 118|1 Turnpike Plaza|Cranbury|08512
    store.b.1|FuelStop 131|1 Turnpike Plaza|Cranbury|08512
    inside.a.1|Quickkey at Harwood's|200 Mall Dr|Akron|44310
    inside.b.1|Harwood's|200 Mall Dr|Akron|44310
    floors.a.1||Basement Flat, 27 Royal Crescent|Bath|BA1 2LT
    floors.b.1||Garden Flat, 27 Royal Crescent|Bath|BA1 2LT
    doors.a.1||Calle Mayor 15, 3º Izquierda|Madrid|28013
    doors.b.1||Calle Mayor 15, 3º Derecha|Madrid|28013
    addition.a.1||Overtoom 210-2|Amsterdam|1054 HZ
    addition.b.1||Overtoom 210-H|Amsterdam|1054 HZ
    unit_order.a.1||Apartment 12, 6 Quay Street|Galway|H91 X2K3
    unit_order.a.2||6 Quay St Apt 12|Galway|H91X2K3
    blocks.a.1|さくら薬局|梅田1丁目8番17号|大阪市北区|530-0001
    blocks.b.1|さくら薬局|梅田1丁目12番6号|大阪市北区|530-0001
    compound.a.1|Bäckerei Lindner|Friedrichstraße 61|Bonn|53111
    compound.a.2|Baeckerei Lindner|Friedrich Str. 61|Bonn|53111
"""

PRODUCT = {"title": "title", "brand": "category", "gtin": "identifier", "price": "number"}
PRODUCTS = """
    lengths.a.1|Harvest Gold Rolled Oats 42 oz|Harvest|036000291452|5.49
    t:lengths.a.2|OATS RLD 42Z|Harvest|00036000291452|5.49
    barcodes.a.1|Nimbus Gel Pen Fine|Nimbus|5901234123457|1.80
    t:barcodes.b.1|Nimbus Gel Pen Fine|Nimbus|5901234123464|1.80
    books.a.1|A Winter Ledger|Alder Press|0-19-852663-6|22.00
    t:books.a.2|Winter Ledger, A (hardback)|Alder Press|978-0-19-852663-6|22.00
    units.a.1|Granary Bread Flour 2 kg|Granary||3.20
    t:units.a.2|Granary Bread Flour 2000g|Granary||3.20
    weight.a.1|Roastery Espresso Beans 250 g|Roastery||7.00
    t:weight.b.1|Roastery Espresso Beans 1 kg|Roastery||24.00
    packs.a.1|Softleaf Kitchen Towels Pack of 6|Softleaf||5.00
    t:packs.b.1|Softleaf Kitchen Towels 12 Pack|Softleaf||9.00
    size.a.1|Fellside Rain Jacket Green S|Fellside||120.00
    t:size.b.1|Fellside Rain Jacket Green L|Fellside||120.00
    colour.a.1|Maison Clair Bouilloire Inox rouge|Maison Clair||39.00
    t:colour.b.1|Maison Clair Bouilloire Inox noire|Maison Clair||39.00
    flavour.a.1|Orchard Lane Sparkling Juice Apple Ginger 330 ml|Orchard Lane||1.40
    t:flavour.b.1|Orchard Lane Sparkling Juice Blood Orange 330 ml|Orchard Lane||1.40
    vintage.a.1|Bodega Aranda Ribera Reserva 2016|Aranda||28.00
    t:vintage.b.1|Bodega Aranda Ribera Reserva 2019|Aranda||28.00
    axle.a.1|Stopwell Brake Disc Front for Astra 2010-2015|Stopwell||45.00
    t:axle.b.1|Stopwell Brake Disc Rear for Astra 2010-2015|Stopwell||45.00
    accessory.a.1|Orbis Watch 4 44mm|Orbis||249.00
    t:accessory.b.1|Silicone Strap for Orbis Watch 4 44mm|Orbis||15.00
    fraction.a.1|Flowline Copper Elbow 1/2 in|Flowline||2.10
    t:fraction.b.1|Flowline Copper Elbow 12 in|Flowline||2.10
    priced.a.1|Zenit X5 Smartphone 256GB|Zenit||599
    t:priced.b.1|Zenit X5 Smartphone 256GB Screen Protector|Zenit||9
    decimal.a.1|Boreal Drill Bit HSS 2.5 mm|Boreal||1.10
    t:decimal.b.1|Boreal Drill Bit HSS 25 mm|Boreal||14.00
"""

WORLD = {
    "person": (PERSON, PEOPLE),
    "organization": (COMPANY, COMPANIES),
    "location": (PLACE, PLACES),
    "product": (PRODUCT, PRODUCTS),
}


@pytest.mark.parametrize("kind", WORLD)
def test_default_settings_get_every_case_right(engine, tmp_path, kind):
    assert wrong_entities(engine, tmp_path, kind, *WORLD[kind]) == []

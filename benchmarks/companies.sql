-- Invented companies in a CRM and an ERP. Sister companies share a brand, a website and often an office, and differ in
-- one word and their tax numbers. Namesakes share a whole name, and nothing else.
create table companies as
with families as (
    select range as family, uniform(range, 'size') as size from range((getvariable('records') * 0.53)::bigint + 50)
),
members as (
    select family * 3 + place as company, family, place,
        if(chance(family, 'is a namesake', 0.04), below(family, 'namesake', pool(300, 1)), family) as named_after,
        if(chance(family * 3 + place, 'own office', 0.4), family * 3 + place, family * 3) as office
    from families, range(3) places(place)
    where place < 1 + (size > 0.85)::int + (size > 0.96)::int
)
select company, office,
    word(draw(named_after, 'brand')) || if(chance(named_after, 'two words', 0.6), ' ' || family_name(named_after, 'partner'), '')
        as brand,
    getvariable('trades')[1 + (below(named_after, 'trade', 1000) + place) % len(getvariable('trades'))] as trade,
    letters(brand) || if(named_after = family, '', family::varchar) || '.com' as website,
    1 + below(office, 'house', 4000) || ' ' || word(draw(below(office, 'street', pool(3000, 0.7)), 'street name')) as street,
    1 + below(office, 'street type', len(getvariable('street_types'))) as street_type,
    skewed(office, 'zip', pool(600, 0.7), 1.5) as district,
    (10 + below(company, 'tax prefix', 89)) || '-' || (1000000 + below(company, 'tax', 9000000)) as tax_number
from members;

create table rows as
with copies as (
    select company * 3 + copy as record, companies.* from companies, range(3) copies(copy)
    where copy < 1 + chance(company, 'twice', 0.5)::int + chance(company, 'thrice', 0.1)::int
    order by record limit getvariable('records')
),
written as (
    select *, mistyped(brand, record, 'brand', 0.08) || if(chance(record, 'no trade', 0.03), '', ' ' || trade)
        || one_of(record, 'form', 'legal_forms') as name,
        if(chance(record, 'moved', 0.05), record, null) as moved
    from copies
)
select company as entity, if(chance(record, 'source', 0.55), 'crm', 'erp') as source, 'C' || draw(record, 'id') as id,
    if(chance(record, 'capitals', 0.15), upper(name), name) as company,
    case when chance(record, 'no address', 0.1) then null
        when moved is not null then 1 + below(moved, 'house', 4000) || ' ' || word(draw(moved, 'new street')) || ' Road'
        else street || ' ' || if(chance(record, 'short', 0.5), getvariable('short_street_types'), getvariable('street_types'))[street_type]
    end as street,
    word(draw(district // 4, 'town')) as city, 10000 + district * 7 % 89999 as zip,
    if(chance(record, 'has phone', 0.6), phone(if(chance(company, 'own line', 0.7), company, office), 'office'), null) as phone,
    if(chance(record, 'has website', 0.6), if(chance(record, 'www', 0.5), 'https://www.', '') || website, null) as website,
    if(chance(record, 'has tax number', 0.45), tax_number, null) as tax_id
from written;

create table crm as select * exclude (entity, source) from rows where source = 'crm' order by id;
create table erp as select * exclude (entity, source) from rows where source = 'erp' order by id;
create table truth as select source, id, entity from rows order by all;

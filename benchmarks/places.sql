-- Invented places in a map and a directory. Branches of a chain share a name and a phone, neighbours share a building,
-- and many are named after their district.
create table places as
with sites as (
    select range as place, below(range // 3, 'district', pool(200, 1)) as district,
        if(chance(range, 'shares a building', 0.2), range // 3 * 3, range) as building,
        if(chance(range, 'is a branch', 0.15), skewed(range, 'chain', pool(100, 0.7), 2), null) as chain
    from range((getvariable('records') * 0.63)::bigint + 50)
)
select place,
    case when chain is not null then word(draw(chain, 'chain name'))
        when chance(place, 'named locally', 0.2) then word(draw(district, 'district name'))
        else word(draw(place, 'own name')) end
        || ' ' || one_of(coalesce(chain, place), 'venue', 'venues') as name,
    1 + below(building, 'house', 900) || ' ' || word(draw(district * 9 + below(building, 'street', 9), 'street name')) as street,
    10000 + district as zip,
    35 + district // 100 * 0.02 + 0.02 * uniform(building, 'north') as latitude,
    -90 + district % 100 * 0.02 + 0.02 * uniform(building, 'east') as longitude,
    phone(if(chain is not null and chance(chain, 'one hotline', 0.3), draw(chain, 'hotline'), place), 'line') as phone
from sites;

create table rows as
with listings as (
    select place * 2 + copy as record, copy, places.* from places, range(2) copies(copy)
    where copy = 0 or chance(place, 'twice', 0.6)
    order by record limit getvariable('records')
)
select place as entity, ['map', 'directory'][copy + 1] as source, 'L' || draw(record, 'id') as id,
    if(chance(record, 'the', 0.1), 'The ', '') || mistyped(name, record, 'name', 0.1) as name,
    if(chance(record, 'has address', 0.7), street || [' Street', ' St'][copy + 1], null) as address,
    if(chance(record, 'has zip', 0.7), zip, null) as zip,
    round(latitude + 0.0004 * uniform(record, 'north'), 6) as latitude,
    round(longitude + 0.0004 * uniform(record, 'east'), 6) as longitude,
    if(chance(record, 'has phone', 0.5), phone, null) as phone
from listings;

create table map as select * exclude (entity, source) from rows where source = 'map' order by id;
create table directory as select * exclude (entity, source) from rows where source = 'directory' order by id;
create table truth as select source, id, entity from rows order by all;

-- Invented products in a maker's catalogue and two shops. A line has variants that differ in a colour or a size, each
-- with a barcode of its own. Shops reorder and pad a title, spell its size otherwise, and often lack the barcode.
create macro check_digit(digits) as
    (10 - list_sum([digits[place]::int * (3 - 2 * (place % 2)) for place in range(1, 13)]) % 10) % 10;

create table products as
with lines as (
    select range as line, 1 + skewed(range, 'variants', 4, 2) as variants
    from range((getvariable('records') * 0.3)::bigint + 50)
)
select line * 4 + place as product,
    word(draw(skewed(line, 'brand', pool(300, 0.7), 1.5), 'brand name')) as brand,
    word(draw(line, 'line name')) || ' ' || one_of(line, 'quality', 'qualities') || ' ' || one_of(line, 'article', 'articles')
        as article,
    getvariable('colours')[1 + (below(line, 'colour', 100) + place % 2) % len(getvariable('colours'))] as colour,
    250 * (1 + below(line, 'size', 4) + 2 * (place // 2)) as millilitres,
    if(chance(line, 'has models', 0.5), upper(word(draw(line, 'model'))[:2]) || '-' || (1000 + below(line, 'number', 8000) + place), null)
        as model,
    (400000000000 + draw(line * 4 + place, 'barcode') % 99999999999)::varchar as barcode,
    (5 + skewed(line, 'price', 300, 2)) * (1 + place // 2 * 0.6) as price
from lines, range(4) places(place) where place < variants;

create table rows as
with offers as (
    select product * 3 + seller as record, seller, products.* from products, range(3) sellers(seller)
    where seller = 0 or chance(product * 3 + seller, 'is offered', 0.45)
    order by record limit getvariable('records')
),
written as (
    select *, if(seller > 0 and chance(record, 'litres', 0.4), millilitres / 1000 || ' L', millilitres || 'ml') as size,
        if(seller = 0 or chance(record, 'names the model', 0.7), if(seller = 2, replace(model, '-', ''), model), null) as code
    from offers
)
select product as entity, ['catalogue', 'shop', 'market'][seller + 1] as source, 'P' || draw(record, 'id') as id,
    case seller
        when 0 then concat_ws(' ', brand, article, colour, size, code)
        when 1 then concat_ws(' ', mistyped(article, record, 'article', 0.05), 'by', brand, size || ',', colour, '(' || code || ')')
        else upper(concat_ws(' ', brand, code, article, size, colour, if(chance(record, 'padded', 0.5), one_of(record, 'slogan', 'slogans'), null)))
    end as title,
    if(seller = 0 or chance(record, 'has barcode', 0.4), if(seller = 2, '0', '') || barcode || check_digit(barcode), null) as gtin,
    round(price * (0.85 + 0.3 * uniform(record, 'price')), 2) as price
from written;

create table catalogue as select * exclude (entity, source) from rows where source = 'catalogue' order by id;
create table shop as select * exclude (entity, source) from rows where source = 'shop' order by id;
create table market as select * exclude (entity, source) from rows where source = 'market' order by id;
create table truth as select source, id, entity from rows order by all;

-- Every random choice is a hash of the seed, a key and a purpose, so no result depends on the order of rows.
create macro draw(key, purpose) as hash(xor(hash(key::ubigint), hash(purpose || getvariable('seed'))));
create macro uniform(key, purpose) as (draw(key, purpose) >> 11) / 9007199254740992;
create macro chance(key, purpose, share) as uniform(key, purpose) < share;
create macro below(key, purpose, count) as (draw(key, purpose) % count::ubigint)::bigint;
create macro one_of(key, purpose, list) as getvariable(list)[1 + below(key, purpose, len(getvariable(list)))];

-- A number below count. The higher the power, the more often it is a low one.
create macro skewed(key, purpose, count, power) as floor(count * pow(uniform(key, purpose), power))::bigint;

-- A pool that has this size at 20,000 records, and grows as this power of their number.
create macro pool(size, power) as ceil(size * pow(getvariable('records') / 20000, power));

create macro word(key) as
    upper(one_of(key, 'onset 1', 'onsets')[1]) || one_of(key, 'onset 1', 'onsets')[2:] || one_of(key, 'vowel 1', 'vowels')
    || if(chance(key, 'short', 0.04), '', one_of(key, 'onset 2', 'onsets') || one_of(key, 'vowel 2', 'vowels'))
    || one_of(key, 'ending', 'endings');

create macro family_name(key, purpose) as if(
    chance(key, purpose || ' is common', 0.2),
    getvariable('family_names')[1 + skewed(key, purpose, len(getvariable('family_names')), 1.25)],
    word(draw(skewed(key, purpose, pool(4500, 0.7), 1.6), 'family name'))
);

create macro phone(key, purpose) as
    one_of(key, purpose || ' area', 'area_codes') || (2000000 + below(key, purpose, 8000000));

create macro letters(text) as regexp_replace(lower(strip_accents(text)), '[^a-z]', '', 'g');

-- Drops, swaps or replaces a character after the first.
create macro slip(text, place, kind, letter) as case kind
    when 0 then text[:place - 1] || text[place + 1:]
    when 1 then text[:place - 1] || text[place + 1] || text[place] || text[place + 2:]
    else text[:place - 1] || letter || text[place + 1:]
end;

create macro mistyped(text, key, purpose, share) as if(
    chance(key, purpose || ' is mistyped', share) and length(text) > 3,
    slip(text, 2 + below(key, purpose, length(text) - 2), below(key, purpose || ' slip', 3),
        chr(97 + below(key, purpose || ' letter', 26)::int)),
    text
);

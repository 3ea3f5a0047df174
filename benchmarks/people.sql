-- The truth: one row of `people` for each invented person. There are more than the records need.
create table members as
with households as (
    select range as household, uniform(range, 'size') as size from range((getvariable('records') * 0.47)::bigint + 50)
)
select household * 3 + place as person, household, place,
    place = 2 and chance(household, 'junior', 0.25) as is_junior,
    place = 2 and chance(household, 'twins', 0.03) and not is_junior as is_twin
from households, range(3) places(place)
where place < 1 + (size > 0.76)::int + (size > 0.955)::int;

create table named as
with keyed as (
    select *, if(is_junior, household * 3, person) as namesake, if(is_twin, person - 1, person) as born_with,
        if(chance(person, 'employed', 0.6), skewed(person, 'employer', pool(780, 1), 1.6), null) as employer
    from members
)
select person, household, is_junior, employer,
    if(chance(namesake, 'common given', 0.3),
        1 + skewed(namesake, 'given', len(getvariable('given_names')), 1.2), null) as common_given,
    coalesce(getvariable('given_names')[common_given],
        word(draw(skewed(namesake, 'given', pool(2000, 0.6), 1.6), 'given name'))) as given,
    family_name(if(is_junior or is_twin or chance(person, 'shares name', 0.85), household * 3, person), 'family')
        as family,
    if(employer is null, null, word(draw(employer, 'company'))) as company,
    if(is_junior,
        date '1975-01-01' + below(person, 'born', 11000)::int,
        date '1945-01-01' + below(born_with, 'born', if(chance(household, 'junior', 0.25), 8000, 22000))::int) as born
from keyed;

create macro mailbox(given, family, style) as case style
    when 0 then letters(given) || '.' || letters(family)
    when 1 then letters(given)[1] || letters(family)
    else letters(given) || letters(family)[1]
end;

-- Whoever comes second to a mailbox has to add digits.
create macro claimed(mailbox, host, person) as mailbox || if(
    row_number() over (partition by mailbox, host order by person) = 1, '', (10 + below(person, 'digits', 9990))::varchar
) || '@' || host;

create table people as
with wishes as (
    select *, mailbox(given, family, below(person, 'home style', 3)) as home_box,
        one_of(person, 'host', 'mail_hosts') as home_host,
        mailbox(given, family, below(person, 'work style', 3)) as work_box, lower(company) || '.com' as work_host
    from named
)
select person, household, is_junior, employer, given, family, company, born, work_host,
    nullif(getvariable('nicknames')[common_given], '') as nickname,
    claimed(home_box, home_host, person) as home_email, claimed(work_box, work_host, person) as work_email
from wishes;

drop table named;
drop table members;

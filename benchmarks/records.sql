-- One row of `slots` for each record: whose it is, and the key `noise` that decides how it is written.
create table numbered as
with sized as (select person, uniform(person, 'copies') as size from people)
select person, person * 8 + copy as noise, row_number() over (order by person, copy) - getvariable('records') as surplus
from sized, range(7) copies(copy)
where copy < case when size < 0.5 then 1 when size < 0.775 then 2 when size < 0.907 then 3 when size < 0.98 then 4 else 7 end;

-- A change deletes, edits and adds equal numbers. Half of the additions are new people.
create table slots as
with offered as (
    select person, noise, surplus, surplus > 0 as is_added
    from numbered where surplus <= getvariable('records') * getvariable('change') / 6
    union all
    select distinct person, person * 8 + 7, 1, true
    from numbered where surplus <= 0 and chance(noise, 'gains a record', getvariable('change') / 6)
),
placed as (
    select *, surplus between 1 - getvariable('run_length') and 0 as is_in_run,
        case when is_in_run or chance(noise, 'source', 0.5) then 'crm'
            when chance(noise, 'source', 0.795) then 'billing' else 'support' end as source,
        row_number() over (partition by source order by is_added, draw(noise, 'order')) as id,
        if(is_added or is_in_run, 1, uniform(noise, 'fate')) as fate
    from offered
)
select source, id, person, if(fate < getvariable('change') * 2 / 3, noise + (1::bigint << 40), noise) as noise,
    if(is_in_run, -surplus, null) as place_in_run
from placed
where fate >= getvariable('change') / 3;

drop table numbered;

create view written as
with chosen as (
    select *,
        -- A former home is the person's own, and has a key that no household has.
        if(chance(noise, 'moved', 0.065), person + (1::bigint << 40), household) as home,
        skewed(home, 'city', pool(2200, 0.5), 2.4) as town,
        chance(noise, 'has address', 0.85) as has_address,
        mistyped(if(nickname is not null and chance(noise, 'nickname', 0.3), nickname, given), noise, 'given', 0.055)
            as typed_given,
        mistyped(if(chance(noise, 'renamed', 0.025), family_name(person, 'former'), family), noise, 'family', 0.055)
            as typed_family,
        chance(noise, 'swapped', 0.02) as is_swapped,
        case
            when chance(noise, 'email', 0.18) then null
            when chance(noise, 'email', 0.2) then 'noemail@example.com'
            when chance(noise, 'email', 0.21) then 'n/a'
            when chance(noise, 'email', 0.25) and employer is not null then 'info@' || work_host
            else mistyped(coalesce(if(chance(noise, 'at work', 0.35), work_email, null), home_email), noise, 'mail', 0.03)
        end as typed_email,
        case
            when getvariable('skew') = 'value' and chance(noise, 'shared', 0.1) then phone(0, 'shared')
            when chance(noise, 'phone', 0.225) then null
            when chance(noise, 'phone', 0.245) then '0000000000'
            when chance(noise, 'phone', 0.3) and employer is not null then phone(employer, 'switchboard')
            when chance(noise, 'at home', 0.15) then phone(household, 'landline')
            when chance(noise, 'at home', 0.19) then phone(person, 'former mobile')
            else phone(person, 'mobile')
        end as digits
    from slots join people using (person)
)
select source, id, person, noise, place_in_run,
    if(is_swapped, typed_family, typed_given) as given,
    if(is_swapped, typed_given, typed_family) as family,
    if(is_junior and chance(noise, 'suffix', 0.7), ' Jr', '') as suffix,
    if(chance(noise, 'capital', 0.1), upper(typed_email[1]) || typed_email[2:], typed_email) as email,
    case
        when digits = '0000000000' then '000-000-0000'
        when chance(noise, 'format', 0.47) then '(' || digits[:3] || ') ' || digits[4:6] || '-' || digits[7:]
        when chance(noise, 'format', 0.74) then '+1 ' || digits[:3] || ' ' || digits[4:6] || ' ' || digits[7:]
        else digits
    end as phone,
    if(chance(noise, 'has company', 0.82), company || one_of(noise, 'form', 'legal_forms'), null) as company,
    if(has_address,
        (1 + below(home, 'number', 3000)) || ' '
        || mistyped(word(draw(skewed(home, 'street', pool(4000, 0.8), 1.8), 'street name')), noise, 'street', 0.06) || ' '
        || if(chance(noise, 'abbreviated', 0.5),
            one_of(home, 'type', 'short_street_types'), one_of(home, 'type', 'street_types')),
        null) as street,
    if(has_address, word(draw(town, 'city name')), null) as city,
    if(has_address and chance(noise, 'has postcode', 0.92),
        lpad((1000 + below(town, 'postcode', 98000) + below(home, 'district', 5))::varchar, 5, '0'), null) as postcode,
    case
        when not chance(noise, 'has birth date', if(source = 'crm', 0.56, 0.69)) then null
        when chance(noise, 'filler date', 0.02) then date '1900-01-01'
        else born
    end as born
from chosen;

-- A run is one more person. In a chain, each record shares its email with one neighbour and its phone with the other.
create table contacts as
select * exclude (place_in_run) from written where place_in_run is null
union all by name
select source, id, -1 as person, 'Marguerite' as given, 'Oldacre' as family, '' as suffix,
    'oldacre' || if(getvariable('skew') = 'chain', place_in_run // 2, 0) || '@example.org' as email,
    (9072000000 + if(getvariable('skew') = 'chain', (place_in_run + 1) // 2, 0))::varchar as phone
from slots where place_in_run is not null;

create macro whole_name(given, family, suffix, noise) as case
    when chance(noise, 'style', 0.12) then family || ', ' || given || suffix
    when chance(noise, 'style', 0.155) then 'Dr. ' || given || ' ' || family || suffix
    when chance(noise, 'style', 0.195) then given[1] || '. ' || family || suffix
    when chance(noise, 'style', 0.28) then upper(given || ' ' || family || suffix)
    else given || ' ' || family || suffix
end;

create view crm as
select id, given as "First Name", family || suffix as "Last Name", email as "Email", phone as "Phone",
    company as "Company", street as "Street", city as "City", postcode as "Zip", born as "Birthdate"
from contacts where source = 'crm' order by id;

create view billing as
select id, whole_name(given, family, suffix, noise) as customer_name, email as email_address, phone as telephone,
    street as address, city, postcode as postal_code, strftime(born, '%-m/%-d/%Y') as dob
from contacts where source = 'billing' order by id;

create view support as
select id, whole_name(given, family, suffix, noise) as name, email, phone as mobile, company as organization
from contacts where source = 'support' order by id;

create view truth as select source, id, person as entity from contacts order by source, id;

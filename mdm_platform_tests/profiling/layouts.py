"""Invented firms, people and products, laid out as business systems and hand-kept spreadsheets export them.

A layout names its file and what its rows are. Each further line is `header | cell | what should be inferred`, which is
a field type, a setting such as `key`, `>source` for a reference, or `-` for a column that is only kept.
"""

import csv
import json
import uuid
from itertools import product

STEMS = ["Quillon", "Harbrook", "Ostrava", "Tenwick", "Velmar", "Brisco"]
TRADES = ["Freight", "Optics", "Dairy", "Plastics"]
GIVEN = ["Alice", "Victor", "Irene", "Samuel", "Nadia", "Oscar", "Helen", "Martin"]
FAMILY = ["Ferrow", "Oakhill", "Lindqvist", "Marchetti", "Okoro", "Szabo"]
FOREIGN = ["Aylin", "Jorrit", "Maëlle", "Przemek", "Xoán", "Ingeborg", "Tiziano", "Gaëtan"]
TOWNS = ["Salem", "Dayton", "Tulsa", "Provo", "Reno"]
STAFF = ["Ida Moss", "Paul Renner", "Grace Hull"]


def common(n):
    owner = STAFF[n % 3]
    return {
        **{"n": n + 1, "town": TOWNS[n % 5], "zip": 97001 + 7 * n, "street": f"{11 + 3 * n} Alder Street"},
        **{"street2": f"{900 + n} Dock Road", "strasse": f"Lindenweg {n + 1}", "phone": f"(503) 364-{7000 + 13 * n}"},
        **{"mobile": f"(971) 540-{2000 + 17 * n}", "day": f"2021-03-{1 + n % 28:02}", "amount": f"{40 + 7 * n}.50"},
        **{"time": f"2024-05-{1 + n % 28:02} 10:{n:02}:00", "born": f"{1950 + n}-04-{13 + n % 15}"},
        **{"owner": owner, "owner_mail": f"{owner.split()[0].lower()}@ourfirm.example", "small": 1 + n % 3},
        **{"flag": str(n % 7 == 3).lower(), "bit": int(n % 7 == 3), "x": "X" * (n % 7 == 3), "blank": ""},
        **{"yes": ["yes", "no"][n % 2], "when": "2024-06-01 09:00:00" * (n % 7 == 3)},
        "status": ["subscribed", "unsubscribed", "subscribed", "pending"][n % 4],
    }


def firm_keys(n, prefix=""):
    keys = {"sf": f"0015g00000Qx{n:03}", "guid": uuid.uuid5(uuid.NAMESPACE_DNS, f"firm{n}"), "id": n + 1}
    keys |= {"long": 9100200300 + 41 * n, "sap": f"{100000 + n:010}"}
    return {prefix + name: key for name, key in keys.items()}


def firm(n):
    stem, trade = list(product(STEMS, TRADES))[n]
    domain = f"{stem}{trade}.com".lower()
    return {"firm": f"{stem} {trade}", "domain": domain, "trade": trade, "vat": f"DE{811000000 + 977 * n}"}


def firms():
    for n in range(24):
        parent, winner = firm_keys(n - n % 4, "parent_"), firm_keys(n - 1, "winner_")
        row = common(n) | firm(n) | firm_keys(n) | {"boss": f"{GIVEN[n % 8]} {FAMILY[n % 6]}"}
        row |= {"parent": firm(n - n % 4)["firm"] if n % 4 else ""}
        row |= parent if n % 4 else dict.fromkeys(parent, "")
        yield row | (winner if n % 7 == 3 else dict.fromkeys(winner, ""))


def people():
    for n, (family, given) in enumerate(product(FAMILY, GIVEN)):
        employer = firm(n // 2)
        row = common(n) | employer | firm_keys(n // 2, "firm_") | {"given": given, "family": family}
        row |= {"sf": f"0035g00000Zk{n:03}", "guid": uuid.uuid5(uuid.NAMESPACE_DNS, f"person{n}"), "id": n + 1}
        row |= {"boss_sf": f"0035g00000Zk{n - n % 2:03}", "other": GIVEN[(n + 3) % 8], "foreign": FOREIGN[n % 8]}
        row |= {"email": f"{given}.{family}@{employer['domain']}".lower(), "suffix": "Jr." * (n % 9 == 0)}
        yield row | {"long": 6400100200 + 977 * n, "job": ["Buyer", "Engineer", "Controller"][n % 3]}


def products():
    for n, (thing, size) in enumerate(product(["Hex Bolt", "Wing Nut", "Washer", "Rivet"], range(4, 10))):
        row = {"title": f"{thing} M{size} zinc plated", "brand": STEMS[n % 3], "ean": 4006381333000 + 131 * n}
        yield common(n) | row | {"sku": f"FX-{2000 + 9 * n}", "mpn": f"{thing[0]}B{size}0", "id": n + 1}


ROWS = {"firms": firms, "people": people, "products": products}


def write(folder, layouts):
    """Writes the files. Returns for each its kind, and what should be inferred for each header."""
    expected = {}
    for layout in layouts.strip().split("\n\n"):
        title, *lines = (line.strip() for line in layout.splitlines())
        name, rows, kind = (part.strip() for part in title.split("|"))
        headers, cells, inferred = zip(*([part.strip() for part in line.split("|")] for line in lines), strict=True)
        table = [[cell.format(**row) for cell in cells] for row in ROWS[rows]()]
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            if name.endswith(".json"):
                json.dump([dict(zip(headers, row, strict=True)) for row in table], file)
            else:
                csv.writer(file).writerows([headers, *table])
        expected[folder / name] = (kind, dict(zip(headers, inferred, strict=True)))
    return expected


LAYOUTS = {}

LAYOUTS["salesforce bulk export"] = """
    extract1.csv | people | person
    ID | {sf}AAB | key
    ISDELETED | {flag} | deleted
    MASTERRECORDID | | merged_into
    ACCOUNTID | {firm_sf}AAB | >extract2
    LASTNAME | {family} | family_name
    FIRSTNAME | {given} | given_name
    MIDDLENAME | | middle_name
    SUFFIX | {suffix} | name_suffix
    NAME | {given} {family} | person_name
    MAILINGSTREET | {street} | address
    MAILINGPOSTALCODE | {zip} | postcode
    MAILINGLATITUDE | 45.{zip} | -
    MAILINGGEOCODEACCURACY | | -
    ASSISTANTPHONE | {phone} | -
    MOBILEPHONE | {mobile} | phone
    REPORTSTOID | {boss_sf}AAB | -
    EMAIL | {email} | email
    ASSISTANTNAME | {other} Vance | -
    LEADSOURCE | Web | -
    OWNERID | 0055g00000Ab00{small}AAA | -
    HASOPTEDOUTOFEMAIL | {flag} | opt_out
    DONOTCALL | false | opt_out
    CREATEDBYID | 0055g00000Ab00{small}AAA | -
    CREATEDDATE | {day} | created
    LASTMODIFIEDDATE | {time} | updated
    EMAILBOUNCEDREASON | | -
    EMAILBOUNCEDDATE | | -
    ISEMAILBOUNCED | false | -
    PHOTOURL | /services/images/photo/{sf} | -

    extract2.csv | firms | organization
    ID | {sf}AAB | key
    ISDELETED | {flag} | deleted
    MASTERRECORDID | {winner_sf} | merged_into
    NAME | {firm} | organization_name
    FIRSTNAME | | -
    LASTNAME | | -
    TYPE | Customer | -
    RECORDTYPEID | 0125g000000Rt0{small}AAA | -
    PARENTID | {parent_sf} | parent
    BILLINGSTREET | {street} | address
    BILLINGCITY | {town} | city
    PHONE | {phone} | phone
    FAX | {mobile} | -
    WEBSITE | www.{domain} | website
    OWNERSHIP | Private | -
    DESCRIPTION | Met at fair {n} | -
    ACCOUNT_MANAGER__C | {owner} | -
    DUNSNUMBER | {long} | identifier

    extract3.csv | people | person
    ID | 00Q5g00000Ld{n:03}AAA | key
    COMPANY | {firm} | organization_name
    WEBSITE | {domain} | -
    INDUSTRY | {trade} | -
    ANNUALREVENUE | {zip} | -
    NUMBEROFEMPLOYEES | {n} | -
    FIRSTNAME | {given} | given_name
    LASTNAME | {family} | family_name
    EMAIL | {email} | email
    CONVERTEDCONTACTID | {sf} | >extract1

    extract4.csv | people | facts
    ID | 0065g00000Op{n:03}AAA | key
    ISDELETED | false | deleted
    ACCOUNTID | {firm_sf}AAB | >extract2
    NAME | {firm} renewal {n} | -
    STAGENAME | Closed Won | -
    AMOUNT | {amount} | -
    CLOSEDATE | {day} | -
"""

LAYOUTS["hubspot and stripe"] = """
    all-companies.csv | firms | organization
    Record ID | {long} | key
    Company name | {firm} | organization_name
    Company owner | {owner} | -
    Create Date | {day} | created
    Company Domain Name | {domain} | website
    Phone Number | {phone} | phone
    Country/Region | United States | country
    Lifecycle Stage | Customer | -
    Associated Contact | {boss} | -
    Number of Associated Contacts | {small} | -
    Parent Company | {parent} | -
    Parent Company IDs | {parent_long} | parent
    Merged Company IDs | 88{long} | -

    all-contacts.csv | people | person
    Record ID | {long} | key
    First Name | {given} | given_name
    Last Name | {family} | family_name
    Email | {email} | email
    Email Domain | {domain} | -
    Contact owner | {owner} | -
    Marketing contact status | Marketing contact | -
    Opted out of email: Marketing Information | {flag} | opt_out
    Associated Company | {firm} | organization_name
    Associated Company IDs | {firm_long} | >all-companies

    unified_customers.csv | firms | organization
    id | cus_Nq{long}x | key
    Description | | -
    Email | billing@{domain} | email
    Name | {firm} | organization_name
    Created (UTC) | {time} | created
    Delinquent | {flag} | -
    Card ID | card_1{long} | -
    Card Name | {boss} | -
    Card Brand | Visa | -
    Card Address Zip | {zip} | -
    Business Vat ID | {vat} | identifier
    Total Spend | {amount} | -
    hubspot_id (metadata) | {long} | >all-companies

    Paid Invoices.csv | people | facts
    id | in_1{long} | key
    Amount Due | {amount} | -
    Customer | cus_Nq{firm_long}x | >unified_customers
    Customer Email | billing@{domain} | -
    Date (UTC) | {time} | -
"""

LAYOUTS["dynamics"] = """
    account.json | firms | organization
    @odata.etag | W/{long} | -
    accountid | {guid} | key
    name | {firm} Ltd | organization_name
    _parentaccountid_value | {parent_guid} | parent
    parentaccountidname | {parent} | -
    _masterid_value | {winner_guid} | merged_into
    statecode | {bit} | -
    telephone1 | {phone} | phone
    websiteurl | https://{domain} | website
    address1_name | Head office | -
    address1_addressid | 0{guid} | -
    address1_line1 | {street} | address
    address1_line2 | Suite {small} | text
    address1_stateorprovince | OR | region
    address1_postalcode | {zip} | postcode
    address2_line1 | {street2} | address
    address2_postalcode | 1{n:04} | postcode
    owneridname | {owner} | -
    modifiedon | {time} | updated

    contact.json | people | person
    _parentcustomerid_value | {firm_guid} | >account
    contactid | {guid} | key
    fullname | {given} {family} | person_name
    yomifullname | {given} {family} | -
    spousesname | {other} {family} | -
    managername | {owner} | -
    emailaddress1 | {email} | email
    donotbulkemail | {flag} | opt_out
    donotpostalmail | false | opt_out
    birthdate | {born} | date
    anniversary | {born} | -

    Active Leads.csv | people | person
    (Do Not Modify) Lead | 5d0c1f3a-77b2-ee11-a569-{n:012} | key
    (Do Not Modify) Row Checksum | q{long}Zk== | -
    (Do Not Modify) Modified On | {time} | updated
    Name | {given} {family} | person_name
    Topic | Interested in {trade} | -
    Business Phone | {phone} | phone
    Do not allow Emails | Do Not Allow | opt_out
    Address 1: Street 1 | {street} | address
    Address 1: ZIP/Postal Code | {zip} | postcode
"""

LAYOUTS["pipedrive"] = """
    export-1.csv | firms | organization
    Organization - ID | {id} | key
    Organization - Name | {firm} | organization_name
    Organization - Labels | Hot lead | -
    Organization - Address | {street}, {town} | address
    Organization - People | {small} | -
    Organization - Owner | {owner} | -
    Organization - Update time | {time} | updated

    export-2.csv | people | person
    Person - Name | {foreign} {family} | person_name
    Person - Organization | {firm} | organization_name
    Person - Email - Work | {email} | email
    Person - Phone - Mobile | {mobile} | phone
    Person - Open deals | {small} | -
    Person - Owner | {owner} | -
    Person - Marketing status | {status} | opt_out
    Person - Organization ID | {firm_id} | >export-1
    Person - ID | {id} | key

    export-3.csv | people | facts
    Deal - ID | {id} | key
    Deal - Title | {firm} deal | -
    Deal - Value | {amount} | -
    Deal - Organization ID | {firm_id} | >export-1
    Deal - Contact person ID | {id} | >export-2
"""

LAYOUTS["zoho and zendesk"] = """
    Accounts_001.csv | firms | organization
    Record Id | zcrm_{long} | key
    Account Owner.id | zcrm_10{small} | -
    Account Name | {firm} | organization_name
    Parent Account | {parent} | -
    Website | {domain} | website
    Modified By | {owner} | -
    Modified Time | {time} | updated

    Contacts_001.csv | people | person
    Record Id | zcrm_{long} | key
    First Name | {given} | given_name
    Last Name | {family} | family_name
    Account Name.id | zcrm_{firm_long} | >Accounts_001
    Account Name | {firm} | organization_name
    Asst Phone | {phone} | -
    Reporting To | {other} Vance | -
    Email Opt Out | {flag} | opt_out
    Unsubscribed Mode | | -
    Secondary Email | {given}{n}@mail.example | email

    organizations.json | firms | organization
    url | https://ourfirm.zendesk.com/api/v2/organizations/{id}.json | -
    id | {id} | key
    name | {firm} | organization_name
    group_id | {small} | -
    external_id | zcrm_{long} | >Accounts_001

    users.json | people | person
    id | {id} | key
    url | https://ourfirm.zendesk.com/api/v2/users/{id}.json | -
    name | {given} {family} | person_name
    email | {email} | email
    time_zone | Pacific Time | -
    locale_id | {small} | -
    organization_id | {firm_id} | >organizations
    role | end-user | -
    active | true | -
"""

LAYOUTS["netsuite and sap"] = """
    CustomerSearchResults.csv | firms | organization
    ID | CUS{zip} | -
    Internal ID | {id} | key
    Name | CUS{zip} {firm} Inc. | -
    Company Name | {firm} Inc. | organization_name
    Is Individual | No | -
    Primary Contact | {boss} | -
    Sales Rep | {owner} | -
    Subsidiary | Our Firm Inc. | -
    Top Level Parent ID | {parent_id} | -
    Parent Internal ID | {parent_id} | parent
    Billing Address 1 | {street} | address
    Billing Zip | {zip} | postcode
    Tax Reg. Number | {vat} | identifier
    Inactive | {yes} | -
    Global Subscription Status | Soft Opt-Out | opt_out

    LFA1.csv | firms | organization
    MANDT | 100 | -
    LIFNR | {sap} | key
    LAND1 | DE | country
    NAME1 | {firm} GmbH | organization_name
    NAME2 | z. Hd. {boss} | -
    ORT01 | {town} | city
    PSTLZ | {zip} | postcode
    SORTL | {trade} | -
    STRAS | {strasse} | address
    ERNAM | MOSS | -
    LOEVM | {x} | deleted
    TELFX | {phone} | -
    STCEG | {vat} | identifier

    KNVK.csv | people | person
    MANDT | 100 | -
    PARNR | {n:010} | key
    LIFNR | {firm_sap} | >LFA1
    NAMEV | {foreign} | given_name
    NAME1 | {family} | family_name
    TELF1 | {phone} | phone

    MARA.csv | products | product
    MANDT | 100 | -
    MATNR | {n:018} | key
    LVORM | {x} | deleted
    MAKTX | {title} | title
    MEINS | ST | -
    EAN11 | {ean} | identifier
    MFRPN | {mpn} | identifier

    VBRK.csv | people | facts
    VBELN | 009000{n:04} | key
    LIFNR | {firm_sap} | >LFA1
    NETWR | {amount} | -
"""

LAYOUTS["shopify and mailchimp"] = """
    customers_export.csv | people | person
    Customer ID | '{long} | key
    First Name | {given} | given_name
    Last Name | {family} | family_name
    Email | {email} | email
    Accepts Email Marketing | {yes} | boolean
    Default Address Company | {firm} | organization_name
    Default Address Address1 | {street} | address
    Default Address Zip | '{zip} | postcode
    Total Spent | {amount} | -
    Tax Exempt | no | -

    products_export.csv | products | product
    Handle | item-{mpn} | -
    Title | {title} | title
    Vendor | {brand} | organization_name
    Option1 Name | Size | -
    Option1 Value | M{small} | category
    Variant SKU | {sku} | key
    Variant Inventory Qty | {n} | -
    Variant Price | {amount} | number
    Variant Compare At Price | {amount} | -
    Variant Barcode | '{ean} | identifier
    Image Src | https://cdn.shop.example/{sku}.png | -
    SEO Title | Buy {title} | -

    unsubscribed_audience.csv | people | person
    Email Address | {email} | email
    First Name | {given} | given_name
    Last Name | {family} | family_name
    MEMBER_RATING | {small} | -
    OPTIN_TIME | {time} | -
    OPTIN_IP | 192.0.2.{n} | -
    LATITUDE | '45.{zip} | -
    CC | us | country
    LAST_CHANGED | {time} | updated
    LEID | {long} | key
    UNSUB_TIME | {time} | opt_out
    UNSUB_CAMPAIGN_TITLE | Spring news | -
    UNSUB_REASON | NORMAL | -
"""

LAYOUTS["address books"] = """
    book.csv | people | person
    Title | | -
    First Name | {given} | given_name
    Middle Name | | middle_name
    Last Name | {family} | family_name
    Suffix | {suffix} | name_suffix
    Nickname | {other} | -
    Company | {firm} | organization_name
    Company Main Phone | {phone} | -
    Business Street | {street2} | address
    Home Street | {street} | address
    Manager's Name | {owner} | -
    Spouse | {other} {family} | -
    Children | {other} | -
    E-mail Type | SMTP | -
    E-mail Address | {email} | email

    phone.csv | people | person
    Name | {given} {family} | person_name
    E-mail 1 - Type | * Home | -
    E-mail 1 - Value | {email} | email
    Address 1 - Type | Home | -
    Address 1 - Formatted | {street}, {town} | -
    Address 1 - Street | {street} | address
    Relation 1 - Value | {other} {family} | -
    Custom Field 1 - Value | {other} {family} | -
    Looked after | {owner_mail} | -
"""

LAYOUTS["german sheets"] = """
    Kunden.csv | firms | organization
    Kd.-Nr. | K{zip} | key
    Firma | {firm} GmbH | organization_name
    Ansprechpartner | {boss} | -
    Straße | {strasse} | address
    PLZ | {zip} | postcode
    Ort | {town} | city
    USt-IdNr. | {vat} | identifier
    Betreuer | {owner} | -
    Gelöscht | {x} | deleted
    Geändert am | {time} | updated

    Tabelle2.csv | people | person
    Lfd. Nr. | {n} | -
    Anrede | Frau | -
    Vorname | {foreign} | given_name
    Name | {family} | family_name
    Firma | {firm} | organization_name
    E-Mail | {email} | email
    Werbesperre | {x} | opt_out
    Newsletter | {yes} | boolean
    Ehepartner | {other} {family} | -

    Preisliste.csv | products | product
    Art.-Nr. | {sku} | key
    Bezeichnung | {title} | title
    Hersteller | {brand} | organization_name
    VPE | {small}0 | number
    Preis | {amount} | number
"""

LAYOUTS["french, spanish and dutch sheets"] = """
    feuille1.csv | firms | organization
    Code client | {sap} | key
    Raison sociale | {firm} SARL | organization_name
    Code maison mère | {parent_sap} | parent
    Adresse | {n} rue des Lilas | address
    Code postal | {zip} | postcode
    Ville | {town} | city
    N° TVA | {vat} | identifier
    Commercial | {owner} | -
    Supprimé | non | deleted

    feuille2.csv | people | person
    N° contact | {id} | key
    Nom | {family} | family_name
    Prénom | {foreign} | given_name
    Code client | {firm_sap} | >feuille1
    Courriel | {email} | email
    Ne pas contacter | {x} | opt_out

    hoja1.csv | people | person
    ID | C{zip} | key
    Nombre | {foreign} | given_name
    Segundo nombre | {other} | middle_name
    Apellido paterno | {family} | family_name
    Apellido materno | {trade} | family_name
    Cónyuge | {other} {family} | -
    Móvil | {mobile} | phone
    Vendedor | {owner} | -

    blad1.csv | people | person
    Lidnummer | {id} | key
    Voornaam | {foreign} | given_name
    Achternaam | {family} | family_name
    Straat | Kerkstraat | street
    Huisnummer | {n} | house_number
    Woonplaats | {town} | city
    Afgemeld | {when} | opt_out
"""

LAYOUTS["japanese and russian sheets"] = """
    取引先.csv | firms | organization
    取引先コード | T{zip} | key
    会社名 | 株式会社{firm} | organization_name
    会社名フリガナ | カブシキガイシャ | -
    郵便番号 | 100-{n:04} | postcode
    住所 | 東京都港区芝{n}丁目 | address
    電話番号 | 03-5555-{n:04} | phone
    営業担当 | 佐藤 | -
    削除フラグ | {bit} | deleted

    名簿.csv | people | person
    ID | {id} | key
    姓 | {family} | family_name
    名 | {foreign} | given_name
    メールアドレス | {email} | email
    配信停止 | {bit} | opt_out

    лист1.csv | people | person
    Код | {long} | key
    Фамилия | {family} | family_name
    Имя | {foreign} | given_name
    Отчество | Петровна | middle_name
    Телефон | {mobile} | phone
    Ответственный | {owner} | -
"""

LAYOUTS["a database with small numbers for keys"] = """
    companies.csv | firms | organization
    id | {id} | key
    name | {firm} | organization_name
    city | {town} | city
    parent_id | {parent_id} | parent
    merged_into_id | {winner_id} | merged_into
    deleted_at | {when} | deleted

    stores.csv | firms | location
    id | {id} | key
    name | {town} {trade} Outlet {n} | organization_name
    address | {street2} | address
    company_id | {id} | >companies

    people.csv | people | person
    id | {id} | key
    name | {foreign} {family} | person_name
    email | {email} | email
    company_id | {firm_id} | >companies
    plan_id | {small} | -
    referrer_id | {firm_id} | -

    products.csv | products | product
    id | {id} | key
    name | {title} | title
    price | {amount} | number
    replaced_by | {small} | -

    order_lines.csv | products | facts
    order_id | {small} | -
    product_id | {id} | >products
    person_id | {small} | >people
    quantity | {small} | -

    partners.csv | firms | organization
    partner_id | P{zip} | key
    partner_name | {firm} LLC | organization_name
    partner_phone | {phone} | phone
"""

LAYOUTS["accounting and report labels"] = """
    Contacts.csv | firms | organization
    *ContactName | {firm} Ltd | organization_name
    EmailAddress | accounts@{domain} | email
    FirstName | Ida | -
    LastName | {trade} | -
    POAttentionTo | {boss} | -
    POAddressLine1 | {street} | address
    POPostalCode | {zip} | postcode
    TaxNumber | {vat} | identifier

    report.csv | firms | organization
    Customer | {sap} | key
    Name 1 | {firm} AG | organization_name
    Street | {strasse} | address
    Central deletion flag | {x} | deleted

    list.csv | products | product
    Material | {sku} | key
    Material Description | {title} | title
    EAN/UPC | {ean} | identifier

    store_customers.csv | people | person
    PERNMBR | {zip} | key
    Name | {foreign} {family} | person_name
    Telephone | {mobile} | phone

    registry.csv | people | person
    physician_name | {given} {family} | person_name
    physician_phone | {phone} | phone
    clinic_company | {town} Health LLC | organization_name
"""

LAYOUTS["two directories of the same places"] = """
    businesses.csv | firms | location
    name | {town} {trade} Market {n} | organization_name
    address | {street} | address
    latitude | 45.{zip} | latitude
    longitude | -122.{zip} | longitude

    places.csv | firms | location
    place name | {town} {trade} Market {n} | organization_name
    street | {street} | address
    lat | 45.{zip} | latitude
    lon | -122.{zip} | longitude
"""

LAYOUTS["a legacy database, a ledger and a shop"] = """
    legacy.csv | firms | organization
    CUST_NO | {id} | key
    CUST_NM | {firm} | organization_name
    ADDR_LN1 | {street} | address
    CTY | {town} | city
    ST_CD | OR | region
    ZIP_CD | {zip} | postcode
    PH_NBR | {phone} | phone
    PRNT_CUST_NO | {parent_id} | parent
    MRG_TO_CUST_NO | {winner_id} | merged_into
    DEL_IND | N | deleted
    LAST_UPD_DT | {day} | updated

    legacy_ct.csv | people | person
    CNTCT_ID | {id} | key
    CUST_NO | {firm_id} | >legacy
    FRST_NM | {foreign} | given_name
    MDL_NM | J | middle_name
    LST_NM | {family} | family_name
    EMAIL_ADDR | {email} | email
    OPT_OUT_FLG | {x} | opt_out

    quickbooks.csv | firms | organization
    Customer | {firm} | organization_name
    Phone Numbers | Phone: {phone} | phone
    Email | ap@{domain} | email
    Full Name | {boss} | -
    Billing Address | {street} {town} OR | address
    Shipping Address | {street2} {town} OR | address

    woo.csv | products | product
    ID | {id} | key
    Type | simple | category
    SKU | {sku} | identifier
    Name | {title} | title
    Published | 1 | -
    Short description | Good {title} | text
    Regular price | {amount} | number
    Parent | | -
"""

LAYOUTS["a clinic and its suppliers"] = """
    patients.csv | people | person
    MRN | M{long} | key
    PAT_LAST_NAME | {family} | family_name
    PAT_FIRST_NAME | {given} | given_name
    GEN_QUAL | {suffix} | name_suffix
    HOME_PHONE | {phone} | phone
    NOK_PHONE | {mobile} | -
    SPONSOR_NAME | {other} {family} | -
    SPONSOR_EMAIL | {other}.{family}@postbox.net | -
    IS_DEL | {bit} | deleted

    suppliers.csv | firms | organization
    Internal ID | {long} | key
    Company Name | {firm} | organization_name
    Rolls up to | {parent_long} | parent
    Billing City | {town} | city
    Billing Code | {zip} | postcode
    Country/Region Code | DE | country
"""

# A sample project: contacts and companies from six systems, over three days of loads.
# Everyone and everything in it is invented.
region: US

entities:
  contact:
    kind: person
    fields:
      first_name: given_name
      last_name: family_name
      full_name: person_name
      email:
        type: email
        # The CRM is trusted most, until another system's value is much fresher.
        survivorship: {trust: {crm: 1.0, support: 0.8, billing: 0.6}, half_life_days: 365}
      phone: phone
      birth_date: date
      street: address
      city: city
      state: region
      zip: postcode
      job_title: passthrough
      no_email: opt_out  # true if any of a person's records has opted out
    groups:
      # The newest address wins whole, and `addresses` lists them all.
      addresses:
        fields: [street, city, state, zip]
        survivorship: [collect, most_recent]
    sources:
      crm:
        path: landing/crm
        mode: full  # each file is the whole table, so an absent row was deleted
        key: Contact ID
        created: Created
        updated: Last Modified
        columns:
          first_name: First Name
          last_name: Last Name
          email: Email
          phone: Phone
          birth_date: Birthdate
          street: Street
          city: City
          state: State
          zip: Zip
          job_title: Job Title
          no_email: Email Opt Out
        references:
          Account ID: crm_accounts  # gives each golden contact a company_entity_id
      billing:
        path: landing/billing  # each file holds the day's changes
        key: customer_no
        updated: updated
        deleted: closed
        columns:
          full_name: customer_name
          email: email_address
          phone: telephone
          birth_date: dob
          street: address
          city: city
          state: state
          zip: postal_code
      support:
        path: landing/support
        mode: replica  # a key's latest version wins
        key: user_id
        version: updated_at
        updated: updated_at
        columns:
          full_name: name
          email: email
          phone: mobile
    stewardship:
      merge_list: decisions/merge.csv
      never_merge_list: decisions/never_merge.csv
    quality:
      expectations:
        - name: most_contacts_have_an_email
          expect: column_values_to_not_be_null
          column: email
          mostly: 0.8

  company:
    kind: organization
    survivorship: {source_priority: [crm_accounts, erp, marketing]}
    fields:
      name: organization_name
      website: website
      phone: phone
      tax_id: identifier
      street: address
      city: city
      state: region
      zip: postcode
      industry: passthrough
      employees: {type: passthrough, survivorship: max}
      revenue: {type: passthrough, survivorship: sum}
    matching:
      always_link: [tax_id]
    sources:
      crm_accounts:
        path: landing/crm_accounts
        mode: full
        key: Account ID
        parent: Parent ID  # gives the table `hierarchy`
        merged_into: Merged Into  # the CRM has merged A-2069 into A-2014, and its contact follows
        columns:
          name: Account Name
          website: Website
          phone: Phone
          street: Street
          city: City
          state: State
          zip: Zip
          industry: Industry
      erp:
        path: landing/erp
        key: CUST_NO
        columns:
          name: LEGAL_NAME
          tax_id: TAX_ID
          phone: PHONE
          street: ADDR
          city: CITY
          state: ST
          zip: ZIP
          revenue: REVENUE
      marketing:
        path: landing/marketing
        key: org_id
        unique: true  # no company is listed twice
        columns:
          name: company
          website: domain
          phone: hq_phone
          employees: employees

facts:
  orders:
    path: landing/orders
    key: order_no
    references:
      customer_no: billing

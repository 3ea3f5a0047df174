"""The words that invented records are made of. Lists of names run from the commonest to the rarest."""

#: Each given name, with a nickname if it has one.
GIVEN_NAMES = {
    "Mary": "Molly", "James": "Jim", "John": "Jack", "Robert": "Bob", "Michael": "Mike", "William": "Bill",
    "Elizabeth": "Liz", "David": "Dave", "Jennifer": "Jenny", "Linda": "", "Patricia": "Pat", "Richard": "Dick",
    "Susan": "Sue", "Joseph": "Joe", "Thomas": "Tom", "Sarah": "Sally", "Maria": "", "Charles": "Charlie",
    "Margaret": "Peggy", "Daniel": "Danny", "Karen": "", "Christopher": "Chris", "Nancy": "", "Matthew": "Matt",
    "Anthony": "Tony", "Lisa": "", "Mark": "", "Sandra": "Sandy", "Steven": "Steve", "Ashley": "", "Andrew": "Andy",
    "Emily": "", "Paul": "", "Rebecca": "Becky", "Kevin": "", "Laura": "", "Edward": "Ted", "Cynthia": "Cindy",
    "Brian": "", "Katherine": "Kate", "Timothy": "Tim", "Angela": "", "José": "", "Nicholas": "Nick", "Anna": "",
    "Benjamin": "Ben", "Priya": "", "Wei": "", "Alexander": "Alex", "Aisha": "", "Gregory": "Greg", "Zoë": "",
    "Mohammed": "", "Victoria": "Vicky", "Carlos": "", "Yuki": "", "Olga": "", "Lawrence": "Larry",
}  # fmt: skip

FAMILY_NAMES = [
    "Smith", "Johnson", "Williams", "Brown", "Jones", "Garcia", "Miller", "Davis", "Rodriguez", "Martinez", "Lopez",
    "Wilson", "Anderson", "Taylor", "Thomas", "Moore", "Jackson", "Lee", "Pérez", "White", "Clark", "Nguyen",
    "Lewis", "Walker", "Young", "King", "Scott", "Patel", "Kim", "Chen", "O'Connor", "Muñoz", "Schröder", "Cohen",
    "Singh", "Murphy", "Rivera", "Cook", "Morgan", "Bailey",
]  # fmt: skip

ONSETS = [*"bcdfghjklmnprstvwz", "bl", "br", "ch", "cr", "dr", "fl", "gr", "pl", "sh", "st", "th", "tr"]
VOWELS = [*"aeiou", "ay", "ee", "oa"]
ENDINGS = ["by", "den", "ham", "in", "lan", "ler", "mont", "n", "nov", "ra", "rd", "s", "sen", "ta", "ton", "vic"]

STREET_TYPES = {"Street": "St", "Avenue": "Ave", "Road": "Rd", "Drive": "Dr", "Lane": "Ln"}
LEGAL_FORMS = ["", " Inc.", ", Inc", " LLC"]
MAIL_HOSTS = [*["gmail.com"] * 5, "yahoo.com", "outlook.com", "hotmail.com", "icloud.com"]
AREA_CODES = [
    "202", "206", "208", "212", "215", "216", "303", "305", "310", "312", "314", "317", "404", "414", "415", "469",
    "480", "503", "504", "512", "612", "617", "702", "704",
]  # fmt: skip

TRADES = [
    "Logistics", "Holdings", "Foods", "Engineering", "Plastics", "Software", "Energy", "Packaging", "Medical",
    "Construction", "Consulting", "Textiles", "Motors", "Capital", "Robotics", "Timber", "Marine", "Printing", "Optics",
]  # fmt: skip
VENUES = ["Bakery", "Pharmacy", "Library", "Cafe", "Hardware", "Dental Clinic", "Primary School", "Grill", "Laundry"]
ARTICLES = ["Flask", "Kettle", "Wall Paint", "Shampoo", "Travel Mug", "Sprayer", "Storage Jar", "Blender", "Varnish"]
QUALITIES = ["Classic", "Insulated", "Compact", "Everyday", "Heavy Duty", "Organic", "Studio", "Outdoor"]
COLOURS = ["Black", "White", "Ochre", "Teal", "Crimson", "Slate", "Ivory", "Olive"]
SLOGANS = ["free delivery", "best price", "new", "in stock now"]

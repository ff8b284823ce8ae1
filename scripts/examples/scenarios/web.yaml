# Each site is one of pages/, with its own items. Steps: `click NAME`, `type NAME=TEXT`, `submit NAME=TEXT` (type, then
# Enter), `select NAME=OPTION` and `back`.
tea-room: {page: shop, items: {Sencha: 6.50, Assam: 4.25}, steps: [click Add Sencha, click Add Assam, click Add Sencha]}
bike-parts: {page: shop, items: {Chain: 18.00, Bell: 7.95, Pump: ""}, steps: [click Add Bell, click Add Chain]}
paper-goods: {page: shop, items: {Notebook: 3.40, Ink: 9.10}, steps: [click Add Ink, click Empty cart, click Add Notebook]}
seed-store: {page: shop, items: {Kale: 1.99, Leek: "", Dill: 2.49}, steps: [click Add Kale, click Add Kale, click Add Dill]}
corner-bakery: {page: shop, items: {Rye: 4.80, Bun: 1.35}, steps: [click Add Bun, click Add Rye, click Empty cart]}
camp-supply: {page: shop, items: {Tent: 149.00, Stove: 38.50}, steps: [click Add Tent, click Add Stove]}
toy-chest: {page: shop, items: {Kite: 12.75, Drum: ""}, steps: [click Add Kite, click Add Kite, click Add Kite]}
record-bar: {page: shop, items: {Single: 8.99, Album: 24.99}, steps: [click Add Album, click Add Single, click Add Album]}
packing-list: {page: checklist, items: [Passport, Charger], steps: [click Passport, submit New item=Sun hat, click Clear done]}
house-chores: {page: checklist, items: [Dishes, Laundry, Bins], steps: [click Bins, click Dishes, click Clear done]}
release-steps: {page: checklist, items: [Tag, Publish], steps: [click Tag, click Tag, click Clear done]}
groceries: {page: checklist, items: [Oats], steps: [submit New item=Lemons, submit New item=Rice, click Lemons]}
moving-day: {page: checklist, items: [Book van, Read meter], steps: [type New item=Return keys, click Book van]}
garden-jobs: {page: checklist, items: [Mow, Prune], steps: [click Mow, click Prune, click Clear done]}
study-plan: {page: checklist, items: [Algebra], steps: [click Algebra, click Clear done, submit New item=Optics]}
party-prep: {page: checklist, items: [Cake, Music], steps: [click Clear done, submit New item=Chairs, click Music]}
yoga-studio: {page: booking, items: [Morning, Evening], steps: [type Email=kim@mail.example, select Choice=Evening, click Book]}
city-tours: {page: booking, items: [Walking, Boat], steps: [click Book, type Email=lee@mail.example, click Book]}
dental-clinic: {page: booking, items: [Check-up, Cleaning], steps: [submit Email=pat.mail.example, submit Email=pat@mail.example]}
pottery-class: {page: booking, items: [Wheel, Glazing], steps: [select Choice=Glazing, submit Email=uma@mail.example, click Book again]}
car-wash: {page: booking, items: [Basic, Wax], steps: [select Choice=Wax, click Book]}
film-club: {page: booking, items: [Friday, Sunday], steps: [type Email=bo@mail.example, type Email=bo2@mail.example, click Book]}
tennis-courts: {page: booking, items: [Clay, Grass, Indoor], steps: [select Choice=Indoor, submit Email=ren@mail.example]}
night-train: {page: booking, items: [Seat, Berth], steps: [submit Email=ida@mail.example, click Book again, select Choice=Berth]}
barber-shop: {page: booking, items: [Cut, Shave], steps: [type Email=max, select Choice=Shave, click Book]}
bird-guide: {page: catalogue, items: {Barn Owl: Hunts at dusk., Wren: Tiny and loud., Snowy Owl: Nests on tundra.}, steps: [submit Search=owl, click Barn Owl, back]}
soup-recipes: {page: catalogue, items: {Miso: Ready in ten minutes., Borscht: Made from beetroot.}, steps: [click Borscht, click All entries, click Miso]}
star-atlas: {page: catalogue, items: {Vega: The brightest star of Lyra., Rigel: A blue supergiant.}, steps: [submit Search=sirius, submit Search=ve, click Vega]}
knot-book: {page: catalogue, items: {Bowline: Makes a fixed loop., Clove Hitch: Ties a rope to a post.}, steps: [type Search=hitch, click Bowline]}
tree-finder: {page: catalogue, items: {Red Oak: Has pointed lobes., Birch: Has papery bark., Redwood: Grows very tall.}, steps: [submit Search=RED, click Redwood, click All entries]}
cheese-index: {page: catalogue, items: {Brie: Soft with a white rind., Feta: Kept in brine.}, steps: [click Feta, back, submit Search=b]}
tool-library: {page: catalogue, items: {Hand Saw: On loan until Friday., Drill: On the shelf., Jigsaw: Being repaired.}, steps: [submit Search=saw, click Jigsaw]}
rock-museum: {page: catalogue, items: {Basalt: A dark volcanic rock., Slate: Splits into sheets.}, steps: [submit Search=rock salt, back, click Slate]}
board-games: {page: catalogue, items: {Go: For two players., Ludo: For up to four.}, steps: [submit Search=o, click Ludo, back]}
parcel-help: {page: help, items: {Tracking: Use the code on your receipt., Returns: Free for 30 days.}, steps: [click Returns, click Tracking, click Returns]}
bank-help: {page: help, items: {Lost card: Freeze it in the app., Fees: None for transfers.}, steps: [click Lost card, click Contact us, click Close]}
pool-help: {page: help, items: {Hours: Open from six to nine., Lockers: Bring a coin.}, steps: [click Hours, click Hours, click Hours]}
hostel-help: {page: help, items: {Check-in: From three o'clock., Towels: For hire at the desk.}, steps: [click Contact us, click Close, click Towels]}
printer-help: {page: help, items: {Paper jam: Open the rear tray., Streaks: Clean the heads.}, steps: [click Streaks, click Paper jam]}
zoo-help: {page: help, items: {Feeding times: Penguins eat at noon., Parking: Use the north gate.}, steps: [click Parking, click Parking, click Contact us]}
phone-help: {page: help, items: {Roaming: Included in all plans., Voicemail: Hold the 1 key.}, steps: [click Contact us, click Close, click Contact us]}
archive-help: {page: help, items: {Copies: Ten cents a page., Access: Bring proof of address.}, steps: [click Access, click Copies, click Access]}

# Each app is a list of rows. A row that is `on` or `off` is a switch, and any other opens a page with its text.
# Steps: `tap TEXT`, `type TEXT`, `scroll down`, `scroll up`, `back`, and `open` to return to the app.
network: {rows: {Wi-Fi: on, Mobile data: off, Hotspot: off}, steps: [tap Mobile data, tap Wi-Fi, tap Mobile data]}
alarms: {rows: {"06:30": on, "07:15": off}, steps: [tap 07:15, back, open]}
display: {rows: {Dark theme: off, Auto-rotate: on, Night light: off, Bold text: off}, steps: [tap Dark theme, scroll down, tap Bold text, scroll up]}
sounds: {rows: {Vibrate: on, Dial tones: on}, steps: [tap Sounds (2), tap Dial tones]}
privacy: {rows: {Camera access: on, Microphone: on, Location: on}, steps: [tap Location, scroll down, tap Microphone]}
battery: {rows: {Saver: off, Usage: 41% since last charge}, steps: [tap Saver, tap Usage, back]}
notifications: {rows: {Mail: on, News: on, Games: on, Maps: off, Bank: on}, steps: [scroll down, tap Games, scroll up]}
smart-home: {rows: {Porch light: off, Heater: on}, steps: [tap Porch light, tap Heater, back, open]}
keyboard: {rows: {Autocorrect: on, Emoji row: off, Language: English (UK)}, steps: [tap Language, back, tap Autocorrect]}
backup: {rows: {Photos: on, Messages: off}, steps: [back, open, tap Messages]}
contacts: {rows: {Amir Haddad: 555-0142, Bea Lund: 555-0177}, steps: [tap Add, type Cleo Marsh, tap Save]}
notes: {rows: {Gift ideas: Scarf or teapot, Wi-Fi name: Attic}, steps: [tap Gift ideas, tap Delete, tap OK]}
tasks: {rows: {Pay rent: Due on the first}, steps: [tap Add, type Renew permit, tap Cancel]}
recipes: {rows: {Pancakes: Serves four, Risotto: Serves two}, steps: [tap Risotto, tap Delete, tap Cancel, back]}
playlists: {rows: {Running: 24 songs, Focus: 51 songs, Road trip: 38 songs}, steps: [tap Add, type Sleep, tap Save, scroll down]}
bookmarks: {rows: {Bus times: buses.example, Weather: sky.example}, steps: [tap Weather, back, tap Bus times]}
expenses: {rows: {Lunch: $11.40, Taxi: $23.00}, steps: [tap Add, tap Save, type Parking, tap Save]}
library: {rows: {Atlas: Page 12, Fables: Page 80, Herbal: Unread, Sagas: Finished}, steps: [scroll down, tap Sagas, back]}
downloads: {rows: {ticket.pdf: 182 kB}, steps: [tap ticket.pdf, tap Delete, tap OK]}
calendar: {rows: {Dentist: Tuesday at 14:00, Choir: Friday at 19:30}, steps: [tap Dentist, tap Delete, back, back]}
workouts: {rows: {Swim: 30 minutes}, steps: [tap Add, type Rowing, tap Save, tap Rowing]}
plants: {rows: {Fern: Water weekly, Cactus: Water monthly}, steps: [tap Add, type Basil, back, tap Add]}
podcasts: {rows: {Deep Time: 3 new, Small Talk: Up to date, Field Notes: 1 new, Night Sky: 6 new, Loose Ends: 2 new, Odd Jobs: 4 new}, steps: [scroll down, scroll down, scroll down]}
trips: {rows: {Lisbon: 4 to 9 May, Bergen: 2 to 6 July}, steps: [tap Bergen, back, back]}
wallet: {rows: {Library card: Valid until June, Gym pass: Expired}, steps: [tap Gym pass, tap Delete, tap OK, tap Library card]}
shopping: {rows: {Apples: Six, Yoghurt: Two tubs}, steps: [tap Add, type Olive, "type s", tap Save]}
habits: {rows: {Stretch: off, Read: on}, steps: [tap Stretch, tap Add, type Walk, tap Save]}
world-clock: {rows: {Tokyo: UTC+9, Lima: UTC-5, Accra: UTC}, steps: [scroll up, tap Lima]}
recorder: {rows: {Lecture: 48 min, Birdsong: 2 min, Memo: 20 s, Interview: 31 min}, steps: [tap Birdsong, tap Delete, tap OK]}
albums: {rows: {Holiday: 112 photos, Garden: 19 photos}, steps: [tap Garden, tap 19 photos, back]}
messages: {rows: {Dad: See you at six, Courier: Your parcel is near}, steps: [tap Courier, back, tap Courier]}
timers: {rows: {Tea: 3 min, Eggs: 7 min}, steps: [tap Add, type Pasta, tap Save, back]}
bluetooth: {rows: {Use Bluetooth: on, Earbuds: Connected, Car: Saved}, steps: [tap Car, tap Delete, tap OK]}
places: {rows: {Home: 4 Mill Lane, Work: 90 Quay Road}, steps: [back, open, tap Work]}
medicines: {rows: {Reminders: on, Vitamin D: One each morning}, steps: [tap Reminders, tap Vitamin D, back]}
flashcards: {rows: {Verbs: 60 cards, Capitals: 45 cards, Chords: 18 cards, Bones: 72 cards}, steps: [scroll down, tap Add, type Knots, tap Save]}
radio: {rows: {Jazz: 91.3 FM, Talk: 104.1 FM, Sleep timer: off}, steps: [tap Sleep timer, tap Jazz]}
parcels: {rows: {Boots: Out for delivery, Lamp: Delivered}, steps: [tap Lamp, tap Delete, back]}
accessibility: {rows: {Captions: off, Magnifier: off, Mono audio: off, High contrast: on}, steps: [scroll down, tap High contrast, tap Magnifier]}
films: {rows: {Low Tide: Seen, North Road: To watch}, steps: [tap Add, tap Cancel, tap North Road]}
journal: {rows: {Monday: Rain all day}, steps: [tap Add, type Tuesday, tap Save, tap Monday]}
transit: {rows: {Line 4: Every 8 minutes, Delay alerts: on, Line 12: Suspended}, steps: [tap Delay alerts, tap Line 12, back, back]}

# Steps: `search QUERY`, `open RANK` or `open URL`, `memory KEY=VALUE` to store and `memory KEY` to read.
currency:
  ask: What is the currency of the Verrin Isles?
  answer: skell
  steps:
    - search Verrin Isles capital islands
    - open 1
capital-founded:
  ask: In which year was the capital of the Verrin Isles founded?
  answer: 1642
  steps:
    - search Verrin Isles capital
    - search Port Ansel town founded merchants
    - open 1
engineer-birthplace:
  ask: Where was the designer of Gannet Point Lighthouse born?
  answer: Tolmouth
  steps:
    - search Gannet Point Lighthouse designer
    - open 1
    - memory designer=Isolde Marrack
    - search Isolde Marrack born
last-keeper:
  ask: Who was the last keeper of the lighthouse off Skarra?
  answer: Tomas Reeve
  steps:
    - search Skarra lighthouse
    - open 1
    - memory keeper=Tomas Reeve
    - memory keeper
market-day:
  ask: On which day is Tolmouth's market held?
  answer: Thursday
  steps:
    - search "Tolmouth market day"
    - search Tolmouth market town
    - open 1
highest-point:
  ask: How high is the highest point of Skarra?
  answer: 714 metres
  steps:
    - open https://atlas.example/wiki/Skarra_Island
    - search Skarra northernmost
    - open 1
source-depth:
  ask: How deep is the lake in which the Oule rises?
  answer: 88 metres
  steps:
    - search river Oule rises
    - search Lake Dunmere deep
    - open 1
char-memoir:
  ask: What is the memoir of the zoologist who described the silverfin char?
  answer: Cold Water Years
  steps:
    - search silverfin char described
    - memory zoologist=Petra Lunde
    - search Petra Lunde zoologist
    - open 1
foundry:
  ask: Who cast the lighthouse at Port Ansel's harbour?
  answer: Dray Foundry
  steps:
    - search iron lighthouse harbour entrance
    - open 1
teacher:
  ask: Under whom did Isolde Marrack train?
  answer: Edwin Sarle
  steps:
    - memory teacher
    - search Isolde Marrack civil engineer
    - open 1
    - memory teacher=Edwin Sarle
novelist-job:
  ask: What was the first job of the author of The Salt Ledger?
  answer: postman
  steps:
    - search Salt Ledger author
    - search Corin Vale novelist
    - open 1
painter-medium:
  ask: In which medium did Corin Vale's wife paint?
  answer: egg tempera
  steps:
    - search Corin Vale married
    - search Maud Ferrin painter harbours
    - open 1
publisher:
  ask: Who published The Salt Ledger?
  answer: Kestrel House
  steps:
    - search "Salt Ledger" novel
    - open https://books.example/the-salt-ledger
composer:
  ask: Who wrote the music for the film of The Salt Ledger?
  answer: Jonas Wick
  steps:
    - search "Salt Ledger soundtrack"
    - search Ruben Ostler film location
    - open 1
crossing:
  ask: How long is the ferry crossing to Skarra?
  answer: 95 minutes
  steps:
    - search ferry Skarra timetable summer
    - open 1
    - memory crossing=95 minutes
shipyard:
  ask: Where was the ship on the Skarra route built?
  answer: Harker Yard
  steps:
    - search Skarra ferry route served
    - search MV Petrel fleet
    - open 1
tidal-output:
  ask: What is the output of the station that charges MV Petrel?
  answer: 9 megawatts
  steps:
    - search Petrel batteries charged
    - memory station=Race Sound
    - search Race Sound turbines
    - open 1
    - memory station
arches:
  ask: How many arches has Isolde Marrack's last work?
  answer: seventeen
  steps:
    - search Marrack last work
    - search Caddon Viaduct railway
    - open 1
motto:
  ask: What is the motto of the college where Maud Ferrin taught?
  answer: Hold the Course
  steps:
    - search Maud Ferrin taught
    - open https://college.example/motto
    - open https://college.example/about
gallery-closed:
  ask: On which day is the gallery that holds Nets at Dusk closed?
  answer: Monday
  steps:
    - search "Nets at Dusk"
    - search Oule Gallery visit
    - open 1
cup-scorer:
  ask: Who scored twice in the Isles Cup final?
  answer: Davy Quill
  steps:
    - search Isles Cup final
    - open 1
puffins:
  ask: How many pairs of puffins were counted on Little Ebb?
  answer: 12,400
  steps:
    - search seabirds of the isles
    - search puffin count Little Ebb
    - open 1
spice:
  ask: Which spice goes into Tolmouth bannock?
  answer: caraway
  steps:
    - search bannock
    - open 1
    - memory spice=caraway
    - memory spices
festival-captain:
  ask: Who commanded the ship that the Lantern Festival recalls?
  answer: Elias Thorne
  steps:
    - search Lantern Festival procession
    - open 1
    - search schooner Marigold wreck
    - open 1
hut:
  ask: Where can walkers sleep on Mount Hethe?
  answer: Raven Hut
  steps:
    - search Mount Hethe
    - search climbing Hethe walkers
    - open 1
population:
  ask: How many people live in the Verrin Isles?
  answer: 48,210
  steps:
    - search "Verrin population"
    - search Verrin inhabitants census
fire:
  ask: When did the old quarter of Port Ansel burn?
  answer: 1811
  steps:
    - search Port Ansel history
    - open https://atlas.example/wiki/Port_Ansel
    - memory fire=1811
twin-town:
  ask: With which town is Isolde Marrack's birthplace twinned?
  answer: Brevik Sound
  steps:
    - open https://lives.example/isolde-marrack
    - search Tolmouth wool rope
    - open 1
quarry:
  ask: When did the quarry in Corin Vale's home village close?
  answer: 1958
  steps:
    - search Corin Vale born
    - memory village=Nethercove
    - search Nethercove village
    - open 1
river-length:
  ask: How long is the longest river of the isles?
  answer: 63 kilometres
  steps:
    - search longest river
    - open 1
medal:
  ask: Which medal did the founder of the Fenwick Marine Station receive?
  answer: Halden Medal
  steps:
    - search "Fenwick Marine Station"
    - open https://lives.example/petra-lunde
actress:
  ask: Who plays Anna Thole on screen?
  answer: Greta Holm
  steps:
    - search Anna Thole
    - open 1
    - search film plays customs clerk
fare:
  ask: What does an adult single to Skarra cost?
  answer: 14 skells
  steps:
    - open https://ferries.example/fares
    - search Verrin Ferries adult fare
    - open 1
    - memory fare=14 skells
locomotive:
  ask: Which locomotive first crossed the Caddon Viaduct?
  answer: Perseverance
  steps:
    - search Caddon
    - search viaduct granite railway
    - open 1
rector:
  ask: After whom is the library of Ansel College named?
  answer: Matthias Orne
  steps:
    - search Ansel College
    - search college students faculties
    - open 1
architect:
  ask: Who designed the glass roof of the Oule Gallery?
  answer: Lena Brandt
  steps:
    - search gallery warehouse Port Ansel
    - open 1
    - memory architect=Lena Brandt
    - memory architect
coach:
  ask: Who coaches Tolmouth Rovers?
  answer: Signe Aldous
  steps:
    - search "Rovers manager"
    - search Tolmouth Rovers
    - open 1
survey:
  ask: Who led the puffin survey?
  answer: Owen Tarrant
  steps:
    - search wardens puffins spring
    - open 1
cargo:
  ask: What was the Marigold carrying when she was wrecked?
  answer: timber
  steps:
    - search Marigold
    - open https://wrecks.example/marigold
    - memory cargo=timber
festival-date:
  ask: In which month is the festival at which bannock is eaten?
  answer: November
  steps:
    - search bannock eaten custom
    - memory festival=Lantern Festival
    - search Lantern Festival Saturday
flashes:
  ask: What signal does Gannet Point Lighthouse show?
  answer: three white flashes
  steps:
    - search Northern Lights Register
    - open https://lights.example/gannet-point
passengers:
  ask: How many passengers does the newest Verrin ferry carry?
  answer: 240
  steps:
    - search newest ship
    - open 1
    - memory ship=MV Petrel
    - memory capacity=240 passengers

# A fictional web: each address, with its page's title and text. No person or place here is real.
https://atlas.example/wiki/Verrin_Isles:
  - "Verrin Isles - Atlas"
  - >-
    The Verrin Isles are a group of five islands in a cold northern sea. The capital is Port Ansel, on the main island
    of Great Verrin. The isles had 48,210 inhabitants at the last census. Their currency is the skell.
https://atlas.example/wiki/Port_Ansel:
  - "Port Ansel - Atlas"
  - >-
    Port Ansel is the capital and chief harbour of the Verrin Isles. It stands at the mouth of the river Oule. Herring
    merchants founded the town in 1642. A fire destroyed the old quarter in 1811, and it was rebuilt in granite.
https://atlas.example/wiki/Tolmouth:
  - "Tolmouth - Atlas"
  - >-
    Tolmouth is a market town on the south coast of Great Verrin, known for wool and rope. Its weekly market is held
    on Thursday. The town is twinned with Brevik Sound, and its oldest building is the Corn Hall.
https://atlas.example/wiki/Skarra:
  - "Skarra - Atlas"
  - >-
    Skarra is the northernmost of the Verrin Isles. Its highest point is Mount Hethe, at 714 metres. The only village
    is Nethercove, where most households once worked in the slate quarry that closed in 1958.
https://atlas.example/wiki/River_Oule:
  - "River Oule - Atlas"
  - >-
    The Oule is the longest river of the Verrin Isles. It rises in Lake Dunmere and flows east for 63 kilometres to
    Port Ansel. Salmon returned to it after the weir at Caddon was removed.
https://atlas.example/wiki/Lake_Dunmere:
  - "Lake Dunmere - Atlas"
  - >-
    Lake Dunmere fills a glacial valley in the west of Great Verrin. It is 88 metres deep and freezes in most winters.
    It is the only home of the silverfin char, a fish first described by Petra Lunde.
https://lights.example/gannet-point:
  - "Gannet Point Lighthouse | Northern Lights Register"
  - >-
    Gannet Point Lighthouse guards the western approach to Skarra. The engineer Isolde Marrack designed the tower,
    which was first lit in 1874. It shows three white flashes every twenty seconds. Its last keeper, Tomas Reeve, left
    in 1989.
https://lights.example/ansel-mole:
  - "Ansel Mole Light | Northern Lights Register"
  - >-
    Ansel Mole Light is an iron lighthouse at the harbour entrance of Port Ansel. It was cast by the Dray Foundry and
    shipped in forty pieces. The tower is painted green and stands 11 metres tall.
https://lives.example/isolde-marrack:
  - "Isolde Marrack (1831-1907) - Island Lives"
  - >-
    Isolde Marrack was a civil engineer, born in Tolmouth to a family of rope makers. She trained under Edwin Sarle
    and built four lighthouses. Her last work was the Caddon Viaduct. Her notebooks are kept at Ansel College.
https://lives.example/petra-lunde:
  - "Petra Lunde (1902-1986) - Island Lives"
  - >-
    Petra Lunde was a zoologist who studied the fish and seabirds of the isles. She founded the Fenwick Marine Station
    and led it for thirty years. Her memoir is called Cold Water Years. She received the Halden Medal in 1961.
https://lives.example/corin-vale:
  - "Corin Vale (1918-1994) - Island Lives"
  - >-
    Corin Vale was a novelist, born in Nethercove. He worked as a postman until his second book, The Salt Ledger, made
    his name. He wrote nine novels and a play, and married the painter Maud Ferrin.
https://lives.example/maud-ferrin:
  - "Maud Ferrin (1921-2003) - Island Lives"
  - >-
    Maud Ferrin was a painter of harbours and winter light. She worked in egg tempera on driftwood panels. Her best
    known picture is Nets at Dusk, which hangs in the Oule Gallery. She taught at Ansel College from 1955.
https://books.example/the-salt-ledger:
  - "The Salt Ledger by Corin Vale - Shelfmark"
  - >-
    The Salt Ledger is a novel of 1952 about a customs clerk, Anna Thole, who uncovers a smuggling ring. It was
    published by Kestrel House and runs to 312 pages. A film of it was directed by Ruben Ostler.
https://film.example/title/salt-ledger:
  - "The Salt Ledger (1967) - Reel Index"
  - >-
    Ruben Ostler shot this black and white film on location in Tolmouth. Greta Holm plays the customs clerk. The
    score, for strings and accordion, is by Jonas Wick. It runs for 104 minutes.
https://ferries.example/routes/skarra:
  - "Port Ansel to Skarra | Verrin Ferries"
  - >-
    The ferry to Skarra leaves Port Ansel twice a day in summer and once in winter. The crossing takes 95 minutes. The
    route is served by MV Petrel, and an adult single fare is 14 skells. Bicycles travel free.
https://ferries.example/fleet/petrel:
  - "MV Petrel | Verrin Ferries"
  - >-
    MV Petrel is the newest ship of the fleet. She was built at the Harker Yard in 2016 and carries 240 passengers and
    32 cars. Her batteries are charged from the tidal station at Race Sound.
https://energy.example/race-sound:
  - "Race Sound tidal station - Verrin Energy"
  - >-
    The Race Sound tidal station lies between Great Verrin and the island of Little Ebb. Its six turbines give up to 9
    megawatts. It opened in 2012, and supplies about a fifth of the electricity of the isles.
https://rail.example/history/caddon-viaduct:
  - "Caddon Viaduct - Verrin Railway Society"
  - >-
    The Caddon Viaduct carries the railway from Port Ansel to Tolmouth over the Oule. It has seventeen arches of grey
    granite and was finished in 1896. The first train across was hauled by the locomotive Perseverance.
https://college.example/about:
  - "About us | Ansel College"
  - >-
    Ansel College began in 1788 as a school of navigation. Today it teaches 1,900 students in four faculties. Its
    motto is Hold the Course. The library is named after its first rector, Matthias Orne.
https://gallery.example/visit:
  - "Plan your visit - Oule Gallery"
  - >-
    The Oule Gallery occupies a former sugar warehouse on Cooper Street in Port Ansel. It opens from ten to five and
    is closed on Monday. Entry is free. The glass roof was added by the architect Lena Brandt.
https://courier.example/sport/rovers-win-cup:
  - "Rovers lift the Isles Cup at last - The Verrin Courier"
  - >-
    Tolmouth Rovers beat Ansel Athletic 3-1 to win the Isles Cup for the first time. Striker Davy Quill scored twice
    in front of 4,300 people at Ropewalk Park. Coach Signe Aldous said that she would stay for another season.
https://courier.example/news/puffin-count:
  - "Puffin numbers rise on Little Ebb - The Verrin Courier"
  - >-
    Wardens counted 12,400 pairs of puffins on Little Ebb this spring, the most since records began. They credit the
    removal of rats from the island. The survey was led by Owen Tarrant of the Fenwick Marine Station.
https://kitchen.example/recipes/tolmouth-bannock:
  - "Tolmouth bannock recipe - Island Kitchen"
  - >-
    This flat loaf is made from barley flour, buttermilk and a spoon of caraway. Bake it on a hot griddle for 12
    minutes a side. By custom it is eaten with smoked herring at the Lantern Festival.
https://visit.example/events/lantern-festival:
  - "Lantern Festival | Visit Verrin"
  - >-
    The Lantern Festival fills Port Ansel on the last Saturday of November. A procession walks from the Fish Cross to
    the harbour, where paper boats are set afloat. It recalls the rescue of the crew of the schooner Marigold.
https://wrecks.example/marigold:
  - "Marigold (schooner) - Wreck Archive"
  - >-
    The schooner Marigold struck the Widow Rocks in a gale in 1868, with a cargo of timber. Townspeople lit the shore
    with lanterns and saved all nine hands. Her master was Captain Elias Thorne.
https://forum.example/t/climbing-mount-hethe:
  - "Climbing Mount Hethe in May? - Walkers' Forum"
  - >-
    We went up last May from Nethercove by the Quarry Path, and it took four hours there and back. There was still
    snow near the top. You can sleep at the Raven Hut, but bring your own fuel. Check the ferry times first!

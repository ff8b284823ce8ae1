# A session with `sql` runs on the SQLite server, one with `files` on the filesystem server, any other on memory.
sqlite-orders:
  sql: |-
    CREATE TABLE orders(id INTEGER PRIMARY KEY, item TEXT, total REAL);
    INSERT INTO orders VALUES (1,'lamp',24.5),(2,'desk',180),(3,'mat',9.75);
  calls:
    - list_tables: {}
    - read_query: {query: SELECT item FROM orders WHERE total > 20}
    - write_query: {query: DELETE FROM orders WHERE id = 2}
    - read_query: {query: SELECT SUM(total) AS revenue FROM orders}
sqlite-loans:
  sql: |-
    CREATE TABLE loans(book TEXT, due TEXT, returned INTEGER);
    INSERT INTO loans VALUES ('Atlas','2025-02-01',0),('Herbal','2025-03-09',0),('Fables','2025-01-12',1);
  calls:
    - describe_table: {table_name: loans}
    - read_query: {"query": "SELECT book FROM loans WHERE due < '2025-03-01' AND NOT returned"}
    - write_query: {query: UPDATE loans SET returned = 1}
sqlite-users:
  sql: |-
    CREATE TABLE users(id INTEGER PRIMARY KEY, login TEXT UNIQUE);
    INSERT INTO users VALUES (1,'mira'),(2,'jon');
  calls:
    - write_query: {"query": "INSERT INTO users(login) VALUES ('jon')"}
    - write_query: {"query": "INSERT INTO users(login) VALUES ('jon2')"}
    - read_query: {query: SELECT * FROM users ORDER BY id}
sqlite-stock:
  sql: |-
    CREATE TABLE stock(part TEXT, units INTEGER CHECK (units >= 0));
    INSERT INTO stock VALUES ('bolt',40),('hinge',3);
  calls:
    - write_query: {query: UPDATE stock SET units = units - 5}
    - write_query: {"query": "UPDATE stock SET units = units - 5 WHERE part = 'bolt'"}
    - read_query: {query: SELECT * FROM stock}
sqlite-rain:
  sql: |-
    CREATE TABLE rain(city TEXT, mm REAL);
    INSERT INTO rain VALUES ('Oslo',4.5),('Lima',0),('Oslo',7.5),('Pune',12);
  calls:
    - read_query: {query: SELECT town FROM rain}
    - describe_table: {table_name: rain}
    - read_query: {query: 'SELECT city, AVG(mm) FROM rain GROUP BY city'}
sqlite-flights:
  sql: |-
    CREATE TABLE flights(code TEXT, gate TEXT, delay INTEGER);
    INSERT INTO flights VALUES ('VA12','B4',0),('VA77',NULL,35),('NX3','A1',10);
  calls:
    - read_query: {query: SELECT * FROM flights WHERE gate IS NULL}
    - read_query: {"query": "UPDATE flights SET gate = 'C2' WHERE code = 'VA77'"}
    - write_query: {"query": "UPDATE flights SET gate = 'C2' WHERE code = 'VA77'"}
    - read_query: {query: 'SELECT code, gate FROM flights ORDER BY delay DESC LIMIT 2'}
sqlite-pets:
  sql: |-
    CREATE TABLE pets(name TEXT, kind TEXT);
    INSERT INTO pets VALUES ('Biscuit','dog'),('Miso','cat');
  calls:
    - create_table: {query: 'CREATE TABLE visits(pet TEXT, fee INTEGER)'}
    - write_query: {"query": "INSERT INTO visits VALUES ('Miso',45),('Miso',20)"}
    - read_query: {query: 'SELECT name, SUM(fee) AS paid FROM pets LEFT JOIN visits ON pet = name GROUP BY name'}
    - list_tables: {}
sqlite-tickets:
  sql: |-
    CREATE TABLE tickets(id INTEGER, status TEXT);
    INSERT INTO tickets VALUES (101,'open'),(102,'closed'),(103,'open');
  calls:
    - read_query: {query: SELECT * FROM ticket}
    - list_tables: {}
    - read_query: {"query": "SELECT COUNT(*) FROM tickets WHERE status = 'open'"}
    - read_query: {"query": "SELECT id FROM tickets WHERE status = 'Open'"}
sqlite-marks:
  sql: |-
    CREATE TABLE marks(pupil TEXT, score INTEGER);
    INSERT INTO marks VALUES ('Ana',71),('Ben',88),('Cy',64);
  calls:
    - read_query: {query: SELECT MAX(score) - MIN(score) AS spread FROM marks}
    - append_insight: {insight: Marks span 24 points.}
    - read_query: {query: 'SELECT pupil, score / 10 AS band FROM marks'}
sqlite-rooms:
  sql: |-
    CREATE TABLE rooms(number INTEGER PRIMARY KEY, guest TEXT);
    INSERT INTO rooms VALUES (11,'Okafor'),(12,NULL),(14,NULL);
  calls:
    - write_query: {"query": "UPDATE rooms SET guest = 'Silva' WHERE number = 13"}
    - write_query: {"query": "UPDATE rooms SET guest = 'Silva' WHERE number = 12"}
    - read_query: {query: 'SELECT COUNT(guest) AS taken, COUNT(*) AS rooms FROM rooms'}
sqlite-songs:
  sql: |-
    CREATE TABLE songs(title TEXT, seconds INTEGER);
    INSERT INTO songs VALUES ('Low Tide',201),('Tin Roof',185),('Slow Train',342);
  calls:
    - read_query: {"query": "SELECT title FROM songs WHERE title LIKE '%low%'"}
    - read_query: {query: SELECT title FORM songs}
    - read_query: {query: SELECT UPPER(title) AS t FROM songs ORDER BY seconds LIMIT 1}
sqlite-plants:
  sql: |-
    CREATE TABLE plants(name TEXT NOT NULL, height INTEGER DEFAULT 0);
    INSERT INTO plants VALUES ('fern',30);
  calls:
    - write_query: {query: INSERT INTO plants(height) VALUES (12)}
    - write_query: {"query": "INSERT INTO plants(name) VALUES ('basil')"}
    - read_query: {query: SELECT * FROM plants}
    - describe_table: {table_name: plants}
sqlite-logs:
  sql: |-
    CREATE TABLE logs(level TEXT, line TEXT);
    INSERT INTO logs VALUES ('info','started'),('error','disk full'),('info','stopped');
  calls:
    - create_table: {query: CREATE TABLE logs(line TEXT)}
    - create_table: {"query": "CREATE TABLE errors AS SELECT line FROM logs WHERE level = 'error'"}
    - write_query: {query: DROP TABLE logs}
    - list_tables: {}
sqlite-accounts:
  sql: |-
    CREATE TABLE accounts(owner TEXT, cents INTEGER);
    INSERT INTO accounts VALUES ('Ito',5000),('Roy',1250);
  calls:
    - write_query: {"query": "UPDATE accounts SET cents = cents - 700 WHERE owner = 'Ito'"}
    - write_query: {"query": "UPDATE accounts SET cents = cents + 700 WHERE owner = 'Roy'"}
    - read_query: {query: 'SELECT owner, cents / 100.0 AS balance FROM accounts'}
sqlite-shifts:
  sql: |-
    CREATE TABLE shifts(nurse TEXT, day TEXT);
    INSERT INTO shifts VALUES ('Lea','2025-05-30'),('Omar','2025-06-02');
  calls:
    - describe_table: {table: shifts}
    - describe_table: {table_name: shift}
    - read_query: {"query": "SELECT nurse, date(day, '+3 days') AS next FROM shifts"}
sqlite-races:
  sql: |-
    CREATE TABLE races(runner TEXT, minutes REAL);
    INSERT INTO races VALUES ('Kip',31.5),('Zoe',29.25),('Abe',31.5);
  calls:
    - read_query: {query: 'SELECT runner, RANK() OVER (ORDER BY minutes) AS place FROM races ORDER BY place, runner'}
    - write_query: {query: SELECT * FROM races}
    - read_query: {query: SELECT DISTINCT minutes FROM races ORDER BY 1}
sqlite-recipes:
  sql: |-
    CREATE TABLE recipes(dish TEXT);
    INSERT INTO recipes VALUES ('dal'),('pho');
  calls:
    - write_query: {query: ALTER TABLE recipes ADD COLUMN serves INTEGER DEFAULT 2}
    - write_query: {"query": "UPDATE recipes SET serves = 6 WHERE dish = 'pho'"}
    - read_query: {query: SELECT * FROM recipes}
sqlite-meters:
  sql: |-
    CREATE TABLE meters(flat TEXT, kwh INTEGER);
    INSERT INTO meters VALUES ('1A',120),('1B',95),('1A',130),('2A',310);
  calls:
    - read_query: {query: 'SELECT flat, SUM(kwh) AS used FROM meters GROUP BY flat HAVING used > 200'}
    - write_query: {"query": "DELETE FROM meters WHERE flat LIKE '1%'"}
    - read_query: {query: SELECT * FROM meters}
sqlite-votes:
  sql: |-
    CREATE TABLE votes(option TEXT PRIMARY KEY, n INTEGER);
    INSERT INTO votes VALUES ('tea',4),('coffee',6);
  calls:
    - write_query: {"query": "INSERT INTO votes VALUES ('tea',1) ON CONFLICT DO UPDATE SET n = n + 1"}
    - write_query: {"query": "INSERT OR IGNORE INTO votes VALUES ('coffee',0)"}
    - read_query: {query: SELECT * FROM votes ORDER BY n}
sqlite-parcels:
  sql: |-
    CREATE TABLE parcels(code TEXT, grams INTEGER);
    INSERT INTO parcels VALUES ('P1',250),('P2',1800),('P3',990);
  calls:
    - read_query: {query: SELECT code FROM parcels ORDER BY grams LIMIT 2 OFFSET 1}
    - write_query: {"query": "INSERT INTO parcels VALUES ('P4')"}
    - read_query: {query: 'SELECT ROUND(AVG(grams), 1) AS mean FROM parcels'}
files-config:
  files: {"app.ini": "[server]\nport = 80\ndebug = no\n"}
  calls:
    - read_text_file: {path: app.ini}
    - edit_file: {path: app.ini, edits: [{oldText: port = 80, newText: port = 8080}]}
    - read_text_file: {path: app.ini}
files-archive:
  files: {"jan.csv": "a,1\n", "feb.csv": "b,2\n"}
  calls:
    - move_file: {source: jan.csv, destination: old/jan.csv}
    - create_directory: {path: old}
    - move_file: {source: jan.csv, destination: old/jan.csv}
    - list_directory: {path: .}
files-notes:
  files: {"todo.txt": "call bank\n"}
  calls:
    - write_file: {"path": "ideas.txt", "content": "solar kettle\nfolding ladder\nquiet blender\n"}
    - read_text_file: {path: ideas.txt, head: 2}
    - read_text_file: {path: idea.txt}
files-dry-run:
  files: {"menu.md": "# Menu\n- soup\n- bread\n"}
  calls:
    - read_text_file: {path: menu.md}
    - edit_file: {path: menu.md, edits: [{oldText: '- soup', newText: '- stew'}], dryRun: true}
    - read_text_file: {path: menu.md}
files-find:
  files: {"docs/setup.md": "Install it.\n", "docs/faq.md": "Ask.\n", "main.py": "pass\n"}
  calls:
    - search_files: {path: ., pattern: '**/*.md'}
    - search_files: {path: ., pattern: '*.rs'}
    - list_directory: {path: .}
files-tree:
  files: {"site/index.html": "<h1>Hi</h1>\n"}
  calls:
    - create_directory: {path: site/css}
    - directory_tree: {path: site}
    - create_directory: {path: site/css}
files-overwrite:
  files: {"status.txt": "draft\n"}
  calls:
    - read_text_file: {path: status.txt}
    - write_file: {path: status.txt, content: approved}
    - read_text_file: {path: status.txt}
files-log-tail:
  files: {"run.log": "start\nload 3 rows\nwarn: slow\ndone"}
  calls:
    - read_text_file: {path: run.log}
    - read_text_file: {path: run.log, tail: 2}
    - read_text_file: {path: run.log, head: 1, tail: 1}
files-bad-edit:
  files: {"greet.js": "const name = 'Ada';\nconsole.log(name);\n"}
  calls:
    - read_text_file: {path: greet.js}
    - edit_file: {path: greet.js, edits: [{oldText: let name, newText: let user}]}
    - edit_file: {"path": "greet.js", "edits": [{"oldText": "'Ada'", "newText": "'Lin'"}]}
files-several:
  files: {"north.txt": "12 crates\n", "south.txt": "7 crates\n"}
  calls:
    - read_multiple_files: {paths: [north.txt, south.txt]}
    - move_file: {source: south.txt, destination: east.txt}
    - read_multiple_files: {paths: [south.txt, east.txt]}
files-rename:
  files: {"photos/a.txt": "pier\n", "photos/b.txt": "dunes\n"}
  calls:
    - list_directory: {path: photos}
    - move_file: {source: photos, destination: album}
    - list_directory: {path: photos}
    - list_directory: {path: album}
files-nested:
  files: {"readme.txt": "Reports go in q1.\n"}
  calls:
    - write_file: {"path": "q1/sales.txt", "content": "410\n"}
    - create_directory: {path: q1}
    - write_file: {"path": "q1/sales.txt", "content": "410\n"}
    - list_directory: {path: q1}
files-two-edits:
  files: {"prices.csv": "tea,3\ncake,4\n"}
  calls:
    - read_text_file: {path: prices.csv}
    - edit_file: {path: prices.csv, edits: [{oldText: 'tea,3', newText: 'tea,4'}]}
    - edit_file: {path: prices.csv, edits: [{oldText: 'tea,3', newText: 'tea,5'}]}
files-not-a-folder:
  files: {"plan.txt": "Paint the fence.\n"}
  calls:
    - list_directory: {path: plan.txt}
    - read_text_file: {path: .}
    - read_text_file: {path: plan.txt}
files-allowed:
  files: {"a.log": "ok\n", "b.tmp": "x\n"}
  calls:
    - list_allowed_directories: {}
    - search_files: {path: ., pattern: '*', excludePatterns: ['*.tmp']}
memory-employer:
  calls:
    - create_entities: {entities: [{name: Nora, entityType: person, observations: [likes chess]}, {name: Brightmill, entityType: company, observations: []}]}
    - create_relations: {relations: [{from: Nora, to: Brightmill, relationType: works_at}]}
    - read_graph: {}
memory-duplicate:
  calls:
    - create_entities: {entities: [{name: Kiln, entityType: project, observations: [due in May]}]}
    - create_entities: {entities: [{name: Kiln, entityType: project, observations: [due in June]}]}
    - open_nodes: {names: [Kiln]}
memory-diet:
  calls:
    - create_entities: {entities: [{name: Sam, entityType: guest, observations: [vegetarian]}]}
    - add_observations: {observations: [{entityName: Sam, contents: [vegetarian, no nuts]}]}
    - search_nodes: {query: NUTS}
memory-missing:
  calls:
    - add_observations: {observations: [{entityName: Orchard, contents: [has 40 trees]}]}
    - create_entities: {entities: [{name: Orchard, entityType: place, observations: []}]}
    - add_observations: {observations: [{entityName: Orchard, contents: [has 40 trees]}]}
memory-forget:
  calls:
    - create_entities: {entities: [{name: Van, entityType: vehicle, observations: [needs tyres]}, {name: Bike, entityType: vehicle, observations: []}]}
    - delete_entities: {entityNames: [Van]}
    - read_graph: {}
memory-by-type:
  calls:
    - create_entities: {entities: [{name: Lisbon, entityType: city, observations: [hilly]}, {name: Tagus, entityType: river, observations: []}]}
    - search_nodes: {query: river}
    - search_nodes: {query: mountain}
memory-correct:
  calls:
    - create_entities: {entities: [{name: Router, entityType: device, observations: [in the hall, on channel 6]}]}
    - delete_observations: {deletions: [{entityName: Router, observations: [in the hall]}]}
    - open_nodes: {names: [Router]}
memory-twice:
  calls:
    - create_entities: {entities: [{name: api, entityType: service, observations: []}, {name: db, entityType: service, observations: []}]}
    - create_relations: {relations: [{from: api, to: db, relationType: depends_on}]}
    - create_relations: {relations: [{from: api, to: db, relationType: depends_on}]}
memory-case:
  calls:
    - create_entities: {entities: [{name: Violin, entityType: instrument, observations: [four strings]}]}
    - open_nodes: {names: [violin]}
    - open_nodes: {names: [Violin, Cello]}
memory-empty:
  calls:
    - read_graph: {}
    - delete_entities: {entityNames: [Draft]}
    - create_entities: {entities: [{name: Draft, entityType: document, observations: [two pages]}]}
    - read_graph: {}
memory-incomplete:
  calls:
    - create_entities: {entities: [{name: Tulip}]}
    - create_entities: {entities: [{name: Tulip, entityType: flower, observations: [planted in autumn]}]}
    - search_nodes: {query: autumn}
memory-substring:
  calls:
    - create_entities: {entities: [{name: Marta, entityType: person, observations: [plays cards]}, {name: Depot, entityType: place, observations: [sells carts]}]}
    - search_nodes: {query: art}
    - search_nodes: {query: cards}
memory-unlink:
  calls:
    - create_entities: {entities: [{name: Ola, entityType: person, observations: []}, {name: Choir, entityType: club, observations: []}]}
    - create_relations: {relations: [{from: Ola, to: Choir, relationType: member_of}]}
    - delete_relations: {relations: [{from: Ola, to: Choir, relationType: member_of}]}
    - open_nodes: {names: [Ola, Choir]}
memory-cascade:
  calls:
    - create_entities: {entities: [{name: Mill, entityType: building, observations: []}, {name: Wheel, entityType: part, observations: []}]}
    - create_relations: {relations: [{from: Wheel, to: Mill, relationType: part_of}]}
    - delete_entities: {entityNames: [Mill]}
    - read_graph: {}
memory-grow:
  calls:
    - create_entities: {entities: [{name: Trip, entityType: plan, observations: [by train]}]}
    - add_observations: {observations: [{entityName: Trip, contents: [two nights]}]}
    - add_observations: {observations: [{entityName: Trip, contents: [by train]}]}
    - open_nodes: {names: [Trip]}
sqlite-hives:
  sql: |-
    CREATE TABLE hives(site TEXT, jars INTEGER);
    INSERT INTO hives VALUES ('meadow',14),('roof',6),('copse',9);
  calls:
    - read_query: {query: SELECT site FROM hives WHERE jars > 20}
    - write_query: {query: UPDATE hives SET jars = jars * 2 WHERE jars > 8}
    - read_query: {query: SELECT * FROM hives WHERE jars > 20}
sqlite-lockers:
  sql: |-
    CREATE TABLE lockers(id INTEGER PRIMARY KEY, holder TEXT);
    INSERT INTO lockers VALUES (3,'Wen'),(8,'Petra');
  calls:
    - describe_table: {table_name: lockers}
    - write_query: {"query": "INSERT INTO lockers VALUES (8,'Idris')"}
    - write_query: {"query": "INSERT INTO lockers(holder) VALUES ('Idris')"}
    - read_query: {query: SELECT * FROM lockers ORDER BY id DESC LIMIT 1}
sqlite-films:
  sql: |-
    CREATE TABLE films(title TEXT, year INTEGER);
    INSERT INTO films VALUES ('Salt Road',1994),('Ember',2003),('Night Ferry',1999);
  calls:
    - read_query: {query: SELECT title FROM films WHERE year BETWEEN 1994 AND 1999}
    - read_query: {query: SELECT LEN(title) FROM films}
    - read_query: {query: SELECT LENGTH(title) AS letters FROM films ORDER BY year}
sqlite-ferries:
  sql: |-
    CREATE TABLE ferries(boat TEXT, seats INTEGER);
    INSERT INTO ferries VALUES ('Tern',80),('Puffin',120);
  calls:
    - write_query: {query: ALTER TABLE ferries RENAME TO fleet}
    - read_query: {query: SELECT boat FROM ferries}
    - list_tables: {}
    - read_query: {query: SELECT SUM(seats) FROM fleet}
sqlite-reviews:
  sql: |-
    CREATE TABLE reviews(cafe TEXT, stars INTEGER CHECK (stars BETWEEN 1 AND 5));
    INSERT INTO reviews VALUES ('Crumb',4),('Crumb',5);
  calls:
    - read_query: {query: SELECT AVG(stars) AS rating FROM reviews}
    - write_query: {"query": "INSERT INTO reviews VALUES ('Crumb',0)"}
    - read_query: {query: SELECT COUNT(*) AS n FROM reviews}
sqlite-staff:
  sql: |-
    CREATE TABLE staff(id INTEGER, name TEXT, boss INTEGER);
    INSERT INTO staff VALUES (1,'Hana',NULL),(2,'Luis',1),(3,'Tove',2);
  calls:
    - list_tables: {}
    - read_query: {query: SELECT name FROM staff a JOIN staff b ON a.boss = b.id}
    - read_query: {query: 'SELECT a.name, b.name AS boss FROM staff a JOIN staff b ON a.boss = b.id ORDER BY a.id'}
sqlite-coupons:
  sql: |-
    CREATE TABLE coupons(code TEXT, uses INTEGER);
    INSERT INTO coupons VALUES ('SPRING',0),('HELLO',2),('BULK',0);
  calls:
    - write_query: {query: DELETE FROM coupons WHERE uses = 0}
    - write_query: {"query": "UPDATE coupons SET uses = 1 WHERE code = 'BULK'"}
    - read_query: {query: SELECT * FROM coupons}
sqlite-peaks:
  sql: |-
    CREATE TABLE peaks(name TEXT, metres INTEGER);
    INSERT INTO peaks VALUES ('Grey Horn',2140),('Kettle',860),('Anvil',1500);
  calls:
    - create_table: {query: CREATE TABLE high AS SELECT name FROM peaks WHERE metres >= 1500}
    - describe_table: {table_name: high}
    - read_query: {query: SELECT * FROM high ORDER BY name}
sqlite-returns:
  sql: |-
    CREATE TABLE returns(item TEXT, reason TEXT);
    INSERT INTO returns VALUES ('boots','size'),('coat','size'),('mug','chipped');
  calls:
    - list_tables: {}
    - read_query: {query: 'SELECT reason, COUNT(*) AS n FROM returns GROUP BY reason ORDER BY n DESC'}
    - append_insight: {insight: Two of three returns are about size.}
sqlite-contacts:
  sql: |-
    CREATE TABLE contacts(name TEXT, desk TEXT);
    INSERT INTO contacts VALUES ('Farid','D7'),('June',NULL);
  calls:
    - read_query: {query: SELECT name FROM contacts WHERE desk = NULL}
    - write_query: {"query": "UPDATE contacts SET desk = 'D9' WHERE desk IS NULL"}
    - read_query: {"query": "SELECT name || ' at ' || desk AS label FROM contacts"}
sqlite-paints:
  sql: |-
    CREATE TABLE paints(colour TEXT, litres REAL);
    INSERT INTO paints VALUES ('ochre',2.5),('teal',0.75);
  calls:
    - write_query: {"query": "UPDATE paints SET liters = 4 WHERE colour = 'teal'"}
    - describe_table: {table_name: paints}
    - write_query: {"query": "UPDATE paints SET litres = 4 WHERE colour = 'teal'"}
    - read_query: {query: SELECT * FROM paints ORDER BY litres DESC}
sqlite-goals:
  sql: |-
    CREATE TABLE goals(round INTEGER, scored INTEGER);
    INSERT INTO goals VALUES (1,2),(2,0),(3,3);
  calls:
    - write_query: {query: 'INSERT INTO goals VALUES (4,1)'}
    - read_query: {query: SELECT SUM(scored) OVER (ORDER BY round) AS so_far FROM goals}
    - read_query: {query: SELECT round FROM goals WHERE scored = (SELECT MAX(scored) FROM goals)}
sqlite-badges:
  sql: |-
    CREATE TABLE badges(holder TEXT PRIMARY KEY, level INTEGER);
    INSERT INTO badges VALUES ('Uma',1),('Dag',2);
  calls:
    - read_query: {query: DELETE FROM badges WHERE level = 1}
    - write_query: {"query": "INSERT OR REPLACE INTO badges VALUES ('Uma',3)"}
    - read_query: {query: SELECT * FROM badges ORDER BY holder}
sqlite-courses:
  sql: |-
    CREATE TABLE courses(title TEXT);
    INSERT INTO courses VALUES ('Pottery'),('Welding'),('Latin');
  calls:
    - create_table: {query: 'CREATE TABLE signups(course TEXT, student TEXT NOT NULL)'}
    - write_query: {"query": "INSERT INTO signups(course) VALUES ('Latin')"}
    - write_query: {"query": "INSERT INTO signups VALUES ('Latin','Noor')"}
    - read_query: {query: SELECT title FROM courses EXCEPT SELECT course FROM signups}
sqlite-leases:
  sql: |-
    CREATE TABLE leases(unit TEXT, signed TEXT);
    INSERT INTO leases VALUES ('shed','2023-11-15'),('loft','2024-02-29');
  calls:
    - read_query: {"query": "SELECT unit, strftime('%Y', signed) AS year FROM leases"}
    - write_query: {"query": "DELETE FROM leases WHERE signed < '2023-01-01'"}
    - read_query: {query: SELECT MIN(signed) AS first FROM leases}
sqlite-tags:
  sql: |-
    CREATE TABLE tags(word TEXT);
    INSERT INTO tags VALUES ('Jazz'),(' jazz'),('folk');
  calls:
    - read_query: {query: SELECT COUNT(DISTINCT word) AS n FROM tags}
    - write_query: {query: UPDATE tags SET word = LOWER(TRIM(word))}
    - read_query: {query: SELECT DISTINCT word FROM tags ORDER BY word}
sqlite-tanks:
  sql: |-
    CREATE TABLE tanks(label TEXT, degrees REAL);
    INSERT INTO tanks VALUES ('reef',25.5),('pond',17);
  calls:
    - read_query: {sql: SELECT * FROM tanks}
    - read_query: {"query": "SELECT label, CASE WHEN degrees > 20 THEN 'warm' ELSE 'cool' END AS water FROM tanks"}
    - describe_table: {table_name: tanks}
sqlite-queue:
  sql: |-
    CREATE TABLE queue(job TEXT, done INTEGER);
    INSERT INTO queue VALUES ('resize',1),('upload',0),('index',1);
  calls:
    - create_table: {query: CREATE TABLE IF NOT EXISTS finished(job TEXT)}
    - write_query: {query: INSERT INTO finished SELECT job FROM queue WHERE done}
    - write_query: {query: DELETE queue WHERE done}
    - read_query: {query: SELECT job FROM finished}
sqlite-tolls:
  sql: |-
    CREATE TABLE tolls(bridge TEXT, fee INTEGER);
    INSERT INTO tolls VALUES ('Iron',7),('Stone',NULL),('Rope',2);
  calls:
    - read_query: {query: 'SELECT bridge, fee % 4 AS change FROM tolls'}
    - write_query: {query: 'UPDATE tolls SET fee = COALESCE(fee, 0) + 1'}
    - read_query: {query: SELECT SUM(fee) AS total FROM tolls}
sqlite-bids:
  sql: |-
    CREATE TABLE bids(lot TEXT, euros INTEGER);
    INSERT INTO bids VALUES ('clock',60),('vase',35),('clock',85);
  calls:
    - write_query: {query: DROP TABLE offers}
    - list_tables: {}
    - write_query: {query: ALTER TABLE bids RENAME COLUMN euros TO amount}
    - read_query: {query: 'SELECT lot, MAX(amount) FROM bids GROUP BY lot'}
files-version:
  files: {"pkg.toml": "name = 'wren'\nversion = '0.3.1'\n"}
  calls:
    - search_files: {path: ., pattern: '*.toml'}
    - read_text_file: {path: pkg.toml}
    - edit_file: {path: pkg.toml, edits: [{oldText: 0.3.1, newText: 0.4.0}]}
files-inbox:
  files: {"inbox/bill.txt": "Water: 38\n", "paid/rent.txt": "Rent: 700\n"}
  calls:
    - read_text_file: {path: inbox/bill.txt}
    - move_file: {source: inbox/bill.txt, destination: paid/bill.txt}
    - list_directory: {path: paid}
    - read_text_file: {path: inbox/bill.txt}
files-poem:
  files: {"poem.txt": "Frost on the gate\nA crow in the elm\nSmoke over the hill"}
  calls:
    - read_text_file: {path: poem.txt}
    - read_text_file: {path: poem.txt, head: 1}
    - read_text_file: {path: poem.txt, tail: 1}
files-deep:
  files: {"index.txt": "Maps by region.\n"}
  calls:
    - list_directory: {path: maps}
    - create_directory: {path: maps/coast/north}
    - list_directory: {path: maps}
files-guests:
  files: {"guests.txt": "Imani\nRolf\n"}
  calls:
    - write_file: {"path": "guests.txt", "content": "Imani\nRolf\nSuki\n"}
    - edit_file: {path: guests.txt, edits: [{oldText: Ralf, newText: Rafa}]}
    - edit_file: {path: guests.txt, edits: [{oldText: Rolf, newText: Rafa}]}
files-preview:
  files: {"theme.css": "a { color: red; }\n"}
  calls:
    - read_text_file: {path: theme.css}
    - edit_file: {path: theme.css, edits: [{oldText: red, newText: navy}], dryRun: true}
    - edit_file: {path: theme.css, edits: [{oldText: navy, newText: black}]}
files-backup:
  files: {"ledger.csv": "fuel,52\n"}
  calls:
    - search_files: {path: ., pattern: '*.bak'}
    - move_file: {source: ledger.csv, destination: ledger.bak}
    - search_files: {path: ., pattern: '*.bak'}
files-chapters:
  files: {"one.md": "The ship left.\n"}
  calls:
    - read_multiple_files: {paths: [one.md, two.md]}
    - write_file: {"path": "two.md", "content": "The storm came.\n"}
    - read_multiple_files: {paths: [two.md, one.md]}
files-name-taken:
  files: {"build": "old stamp\n"}
  calls:
    - create_directory: {path: build}
    - move_file: {source: build, destination: stamp.txt}
    - create_directory: {path: build}
    - list_directory: {path: .}
files-layout:
  files: {"src/cli.py": "print(1)\n"}
  calls:
    - directory_tree: {path: .}
    - read_text_file: {path: cli.py}
    - read_text_file: {path: src/cli.py}
files-no-content:
  files: {"motd.txt": "Welcome.\n"}
  calls:
    - write_file: {path: motd.txt}
    - read_text_file: {path: motd.txt}
    - write_file: {path: motd.txt, content: Closed for repairs.}
files-survey:
  files: {"birds/wren.txt": "3 seen\n", "birds/rook.txt": "11 seen\n"}
  calls:
    - list_allowed_directories: {}
    - list_directory: {path: birds}
    - read_text_file: {path: birds/rook.txt}
files-recipe:
  files: {"scones.txt": "flour 200 g\nmilk 90 ml\n"}
  calls:
    - read_text_file: {path: scones.txt}
    - edit_file: {path: scones.txt, edits: [{oldText: 200 g, newText: 400 g}, {oldText: 90 ml, newText: 180 ml}]}
    - read_text_file: {path: scones.txt, head: 1}
files-moved-twice:
  files: {"scan.txt": "page 1\n"}
  calls:
    - create_directory: {path: done}
    - move_file: {source: scan.txt, destination: done/scan.txt}
    - move_file: {source: scan.txt, destination: done/copy.txt}
    - list_directory: {path: done}
files-minutes:
  files: {"minutes/april.txt": "Roof agreed.\n"}
  calls:
    - read_text_file: {path: minutes}
    - list_directory: {path: minutes}
    - read_text_file: {path: minutes/april.txt}
memory-author:
  calls:
    - create_entities: {entities: [{name: Edda, entityType: writer, observations: []}, {name: Thaw, entityType: novel, observations: [nine chapters]}]}
    - create_relations: {relations: [{from: Edda, to: Thaw, relationType: wrote}]}
    - search_nodes: {query: novel}
memory-look-first:
  calls:
    - search_nodes: {query: dentist}
    - create_entities: {entities: [{name: Dr Amin, entityType: dentist, observations: [closed on Fridays]}]}
    - search_nodes: {query: dentist}
memory-overlap:
  calls:
    - create_entities: {entities: [{name: Mars, entityType: planet, observations: [red]}]}
    - create_entities: {entities: [{name: Mars, entityType: planet, observations: [dusty]}, {name: Phobos, entityType: moon, observations: []}]}
    - read_graph: {}
memory-misspelt:
  calls:
    - create_entities: {entities: [{name: Boiler, entityType: appliance, observations: []}]}
    - add_observations: {observations: [{entityName: Boyler, contents: [leaks]}]}
    - open_nodes: {names: [Boiler]}
memory-moved:
  calls:
    - create_entities: {entities: [{name: Teo, entityType: person, observations: [lives in Graz]}]}
    - add_observations: {observations: [{entityName: Teo, contents: [lives in Linz]}]}
    - delete_observations: {deletions: [{entityName: Teo, observations: [lives in Graz]}]}
    - open_nodes: {names: [Teo]}
memory-reversed:
  calls:
    - create_entities: {entities: [{name: Fox, entityType: animal, observations: []}, {name: Vole, entityType: animal, observations: []}]}
    - create_relations: {relations: [{from: Fox, to: Vole, relationType: hunts}]}
    - delete_relations: {relations: [{from: Vole, to: Fox, relationType: hunts}]}
    - read_graph: {}
memory-replace:
  calls:
    - create_entities: {entities: [{name: Permit, entityType: form, observations: [pending]}]}
    - delete_entities: {entityNames: [Permit]}
    - create_entities: {entities: [{name: Permit, entityType: licence, observations: [granted]}]}
memory-two-notes:
  calls:
    - create_entities: {entities: [{name: Tent, entityType: gear, observations: [green]}, {name: Stove, entityType: gear, observations: []}]}
    - add_observations: {observations: [{entityName: Tent, contents: [green]}, {entityName: Stove, contents: [burns gas]}]}
    - search_nodes: {query: gas}
memory-untyped-link:
  calls:
    - create_entities: {entities: [{name: Pia, entityType: coach, observations: []}, {name: Otters, entityType: team, observations: []}]}
    - create_relations: {relations: [{from: Pia, to: Otters}]}
    - create_relations: {relations: [{from: Pia, to: Otters, relationType: trains}]}
memory-phrase:
  calls:
    - create_entities: {entities: [{name: Bakery, entityType: shop, observations: [sells rye bread]}]}
    - search_nodes: {query: bread rye}
    - search_nodes: {query: rye bread}
memory-clear:
  calls:
    - create_entities: {entities: [{name: Gala, entityType: event, observations: [cancelled]}]}
    - open_nodes: {names: [Gala]}
    - delete_entities: {entityNames: [Gala, Raffle]}
    - read_graph: {}
memory-one-end:
  calls:
    - create_entities: {entities: [{name: Pump, entityType: machine, observations: []}, {name: Well, entityType: source, observations: []}]}
    - create_relations: {relations: [{from: Pump, to: Well, relationType: draws_from}]}
    - open_nodes: {names: [Well]}
memory-known:
  calls:
    - create_entities: {entities: [{name: Comet, entityType: horse, observations: [grey mare]}]}
    - add_observations: {observations: [{entityName: Comet, contents: [shy, eats oats]}]}
    - create_entities: {entities: [{name: Comet, entityType: pony, observations: []}]}
memory-unknown:
  calls:
    - open_nodes: {names: [Cellar]}
    - create_entities: {entities: [{name: Cellar, entityType: room, observations: [damp]}]}
    - add_observations: {observations: [{entityName: Cellar, contents: [has no window]}]}
    - read_graph: {}
memory-lower-case:
  calls:
    - create_entities: {entities: [{name: Quartz, entityType: mineral, observations: [scratches glass]}]}
    - delete_entities: {entityNames: [quartz]}
    - search_nodes: {query: quartz}

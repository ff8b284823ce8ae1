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

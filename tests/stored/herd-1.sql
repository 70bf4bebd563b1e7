BEGIN TRANSACTION;
CREATE TABLE calvings (cow INTEGER REFERENCES cows, day INTEGER, PRIMARY KEY (cow, day)) WITHOUT ROWID;
INSERT INTO "calvings" VALUES(1,20513);
CREATE TABLE cows (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
        pen TEXT, parity INTEGER, dried_day INTEGER);
INSERT INTO "cows" VALUES(1,'7','7',NULL,NULL,NULL);
CREATE TABLE named_passes (key TEXT PRIMARY KEY, cow INTEGER NOT NULL REFERENCES cows);
CREATE TABLE passes (id INTEGER PRIMARY KEY, key TEXT NOT NULL, rater INTEGER NOT NULL REFERENCES raters,
        camera TEXT NOT NULL, day INTEGER NOT NULL, at REAL NOT NULL, bcs REAL, status TEXT NOT NULL,
        crop TEXT, source INTEGER NOT NULL REFERENCES sources, cow INTEGER REFERENCES cows, UNIQUE (key,
        rater));
CREATE TABLE pen_hours (pen TEXT, camera TEXT, at REAL, day INTEGER NOT NULL, hour INTEGER NOT NULL,
        observed_s REAL NOT NULL, cow_s REAL NOT NULL, standing_s REAL, walking_s REAL, eating_s REAL,
        lying_s REAL, head_count INTEGER, trusted INTEGER NOT NULL, PRIMARY KEY (pen, camera, at)) WITHOUT
        ROWID
    ;
CREATE TABLE raters (id INTEGER PRIMARY KEY, kind TEXT NOT NULL CHECK (kind IN ('camera', 'human')),
        name TEXT NOT NULL, model TEXT NOT NULL, lowest REAL, highest REAL, caution TEXT,
        UNIQUE (kind, name, model));
INSERT INTO "raters" VALUES(1,'human','','',NULL,NULL,NULL);
CREATE TABLE reads (at REAL, tag TEXT REFERENCES tags, PRIMARY KEY (at, tag)) WITHOUT ROWID;
CREATE TABLE scores (cow INTEGER REFERENCES cows, day INTEGER, at REAL, rater INTEGER REFERENCES raters,
        bcs REAL, nth INTEGER, original REAL NOT NULL, scale TEXT NOT NULL,
        source INTEGER NOT NULL REFERENCES sources, pass INTEGER REFERENCES passes,
        PRIMARY KEY (cow, day, at, rater, bcs, nth)) WITHOUT ROWID;
INSERT INTO "scores" VALUES(1,20513,0.0,1,3.25,0,3.25,'1-5',1,NULL);
INSERT INTO "scores" VALUES(1,20563,0.0,1,2.25,0,2.25,'1-5',1,NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('timezone','UTC');
CREATE TABLE sources (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
INSERT INTO "sources" VALUES(1,'scores.csv');
CREATE TABLE tags (tag TEXT PRIMARY KEY, cow INTEGER NOT NULL REFERENCES cows);
INSERT INTO "tags" VALUES('982000411220017',1);
CREATE INDEX scores_by_pass ON scores (pass) WHERE pass IS NOT NULL;
CREATE INDEX passes_by_time ON passes (at);
CREATE INDEX passes_by_cow ON passes (cow, at);
COMMIT;
PRAGMA user_version = 1;
PRAGMA application_id = 1128419929;

"""The tables of a result's database."""

VERSION = 1

DEFECTS = "(id TEXT PRIMARY KEY, chainage_m REAL NOT NULL, defect TEXT NOT NULL)"
# `merged` is the register as the wheel alone places it. Kept, it spares most corrections from merging again.
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS observations (
    trigger INTEGER, camera INTEGER, observation TEXT NOT NULL, PRIMARY KEY (trigger, camera)
);
CREATE TABLE IF NOT EXISTS glimpses (
    trigger INTEGER, camera INTEGER, glimpse BLOB NOT NULL, PRIMARY KEY (trigger, camera)
);
CREATE TABLE IF NOT EXISTS landmarks (
    trigger INTEGER, camera INTEGER, joints BLOB NOT NULL, landmarks BLOB NOT NULL, PRIMARY KEY (trigger, camera)
);
CREATE TABLE IF NOT EXISTS defects {DEFECTS};
CREATE INDEX IF NOT EXISTS defects_by_chainage ON defects (chainage_m, id);
CREATE TABLE IF NOT EXISTS merged {DEFECTS};
CREATE INDEX IF NOT EXISTS merged_by_chainage ON merged (chainage_m, id);
PRAGMA user_version = {VERSION};
"""

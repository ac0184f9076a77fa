CREATE TABLE sales (day TEXT, note TEXT);
-- The note has a ; in it.
INSERT INTO sales VALUES ('{{ ds }}', 'a;b');

-- One day's rows; safe to repeat.
CREATE TABLE IF NOT EXISTS {{ params.table }} (day TEXT, amount INT, note TEXT);
DELETE FROM {{ params.table }} WHERE {% include "today.sql" %};
{% for amount in params.amounts %}
INSERT INTO {{ params.table }} VALUES ('{{ ds }}', {{ amount }}, 'a;b');
{% endfor %}
-- The end.

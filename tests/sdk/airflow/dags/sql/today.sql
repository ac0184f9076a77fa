day = '{{ ds }}'

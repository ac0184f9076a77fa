echo "banner for {{ ds }}"

SECRET_KEY = "only for a Superset that lives as long as its test"
WTF_CSRF_ENABLED = False
TALISMAN_ENABLED = False
RATELIMIT_ENABLED = False

from rowkin_store.settings import Settings
from rowkin_workers.broker import celery_app


def test_another_programs_broker_is_not_ours(tmp_path, monkeypatch):
    """Celery connects only on first use, so no server is needed."""
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1:1/9")
    app = celery_app(Settings(data_dir=tmp_path, broker_url="redis://127.0.0.1:2/0"))
    assert app.connection_for_read().port == 2
    assert app.connection_for_write().port == 2

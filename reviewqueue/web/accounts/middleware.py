def sign_out_when_idle(get_response):  # type: ignore[no-untyped-def]  # noqa
    return get_response

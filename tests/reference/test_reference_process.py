def test_fork_works_until_the_first_use_and_exit_is_clean_with_work_queued(run_python):
    lines = run_python(
        """
        import os, torch, openreg_reference

        def in_child(inherited):
            if os.fork() == 0:
                inherited.clear()
                try:
                    print(torch.ones(2, device="openreg").sum().item(), flush=True)
                except RuntimeError as error:
                    print(torch.openreg._is_in_bad_fork(), "forked" in str(error), flush=True)
                os._exit(0)
            assert os.wait()[1] == 0

        assert torch.openreg.is_available() and torch.accelerator.device_count() == 2
        assert torch.openreg.current_device() == 0
        torch.accelerator.empty_cache()
        assert not torch.openreg._initialized
        in_child([])
        kept = [torch.ones(2).openreg() + 1, torch.ones(2).pin_memory()]
        assert torch.openreg._initialized and kept[0].is_openreg
        in_child(kept)
        kept.append(kept[1].to("openreg", non_blocking=True) * 2)
        """
    )
    assert lines == ["2.0", "True True"]


def test_settings_are_checked_and_applied(run_python):
    lines = run_python(
        """
        import os, torch, openreg_reference

        torch.ones(1, requires_grad=True).sum().backward()
        print(torch.openreg.is_available(), torch.openreg.is_initialized())
        try:
            torch.ones(1, device="openreg")
        except RuntimeError as error:
            print(error)
        os.environ["OPENREG_REFERENCE_DEVICES"] = "3"
        torch.empty(3 << 20, dtype=torch.uint8, device="openreg:2")
        held = torch.empty(2 << 20, dtype=torch.uint8, device="openreg:2")
        try:
            torch.empty(3 << 20, dtype=torch.uint8, device="openreg:2")
        except torch.OutOfMemoryError:
            print(torch.accelerator.memory_stats(2)["num_ooms"], torch.ones(1, device="openreg:2").item())
        """,
        OPENREG_REFERENCE_DEVICES="many",
        OPENREG_REFERENCE_MEMORY="4M",
    )
    assert lines == ["False False", "openreg: OPENREG_REFERENCE_DEVICES is 'many'; expected 0 to 16", "1 1.0"]


def test_another_package_can_swap_and_omit_attributes(backend, run_python):
    from openreg_reference import LIBRARY

    lines = run_python(
        """
        import os, pathlib, torch
        from openreg_frontend import Driver, device_attributes, install

        assert not hasattr(torch, "openreg")
        attributes = device_attributes(Driver(pathlib.Path(os.environ["LIBRARY"])))
        attributes["device_count"] = lambda: 5
        del attributes["stream"]
        install(attributes)
        assert not hasattr(torch.openreg, "stream")
        print(torch.accelerator.device_count(), torch.ones(1).openreg().item())
        """,
        LIBRARY=str(LIBRARY),
    )
    assert lines == ["5 1.0"]


def test_import_beside_another_backend_is_an_error_not_an_abort(run_python):
    lines = run_python(
        """
        import torch
        torch.utils.rename_privateuse1_backend("vendor")
        try:
            import openreg_reference
        except ImportError as error:
            print(error)
        """
    )
    assert "'vendor' holds it" in lines[0]

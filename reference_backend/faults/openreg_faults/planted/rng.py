from ..edits import Package, fault


@fault
def module_cannot_be_seeded(package: Package) -> None:
    del package.attributes["manual_seed_all"]


@fault
def seeding_reaches_one_device(package: Package) -> None:
    package.attributes["manual_seed_all"] = package.attributes["manual_seed"]


@fault
def seed_before_first_use_is_lost(package: Package) -> None:
    seed_all = package.attributes["manual_seed_all"]
    package.attributes["manual_seed_all"] = lambda seed: package.driver.is_initialized() and seed_all(seed)


@fault
def module_state_is_a_list(package: Package) -> None:
    get_state = package.attributes["get_rng_state"]
    package.attributes["get_rng_state"] = lambda device=None: get_state(device).tolist()


@fault
def module_does_not_restore_state(package: Package) -> None:
    package.attributes["set_rng_state"] = lambda state, device=None: None


@fault
def module_state_ignores_the_device(package: Package) -> None:
    get_state = package.attributes["get_rng_state"]
    package.attributes["get_rng_state"] = lambda device=None: get_state()


@fault
def checkpointing_sees_no_device(package: Package) -> None:
    package.attributes["_initialized"] = False


@fault
def seeding_adds_the_index_of_the_device(package: Package) -> None:
    generator_of, indices = package.attributes["_get_generator"], range(package.driver.device_count())
    package.attributes["manual_seed_all"] = lambda seed: [
        generator_of(index).manual_seed(int(seed) + index) for index in indices
    ]

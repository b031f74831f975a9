"""Child templates: the settings of the leaf queues that placement rules create."""

from types import MappingProxyType

from yk.config import schema
from yk.config.amounts import EMPTY, excess, read_amounts, unless_all_zero
from yk.config.model import QueueSettings
from yk.config.properties import policy_of, read_properties
from yk.config.section import Section


def read_template(queue: Section, *, is_leaf: bool) -> QueueSettings | None:
    """The queue's own template, if it has one that says anything."""
    template = queue.section("childtemplate", schema.TEMPLATE)
    if template is None:
        return None
    max_applications = template.count("maxapplications")
    properties = {name: value for name, value in read_properties(template, EMPTY).items() if name and value}
    resources = template.section("resources", schema.RESOURCES)
    # Quantities are only parsed if the template is used, because YuniKorn accepts bad ones in one that is not.
    names_amounts = resources is not None and _names_amounts(resources)
    if not (max_applications or properties or names_amounts):
        return None
    if is_leaf:
        queue.warn("childtemplate", "'childtemplate' has no effect on a leaf queue; add 'parent: true'")
        return None

    guaranteed = maximum = EMPTY
    if resources is not None:
        guaranteed = unless_all_zero(read_amounts(resources, "guaranteed"))
        maximum = unless_all_zero(read_amounts(resources, "max"))
        for resource, amount, ceiling in excess(guaranteed, maximum):
            resources.warn("guaranteed", f"the template's guaranteed {resource} {amount} is above its max of {ceiling}")
    policy = policy_of(properties, is_leaf=True)
    return QueueSettings(guaranteed, maximum, max_applications, MappingProxyType(properties), policy)


def _names_amounts(resources: Section) -> bool:
    sections = [resources.section(key, None) for key in ("guaranteed", "max")]
    texts = [(name, section.text(name)) for section in sections if section is not None for name in section.entries]
    return any(name and text for name, text in texts)
